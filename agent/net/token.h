/* The shared secret that lets a client in. */
#ifndef AGENT_NET_TOKEN_H
#define AGENT_NET_TOKEN_H

#include <stdbool.h>

#include "decode/base/error.h"

enum { TOKEN_MIN_BYTES = 8, TOKEN_MAX_BYTES = 256 };

struct token {
	char text[TOKEN_MAX_BYTES + 1]; /* padded with zeros; empty if there is none */
};

/* The file has one line besides blanks and comments. A NULL path gives an empty token. */
int token_read(struct token *token, const char *path, struct error *error);

/* Takes the same time whatever the token is. */
bool token_matches(const struct token *token, const char *offered);

#endif
