/* The stream's constants. docs/protocol.md describes it. */
#ifndef AGENT_PROTOCOL_PROTOCOL_H
#define AGENT_PROTOCOL_PROTOCOL_H

enum {
	PROTOCOL_VERSION = 1,
	STREAM_MAX_LINE = 8192, /* from the agent, with its newline */
	COMMAND_MAX_LINE = 512, /* from a client, the same */
	MARK_MAX_BYTES = 200,
};

/* How every stream and recording begins. */
#define STREAM_START "{\"type\":\"hello\""

#endif
