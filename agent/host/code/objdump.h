/*
 * The text of instructions, from the toolchain's objdump, which knows all that its compiler emits.
 */
#ifndef AGENT_HOST_CODE_OBJDUMP_H
#define AGENT_HOST_CODE_OBJDUMP_H

#include "agent/host/code/machine_code.h"

/* `text` lasts for the call, and is not yet safe for a terminal. */
typedef void disassembly_visitor(void *context, uint64_t address, const char *text);

/*
 * Runs $OBJDUMP, or else the usual names in turn, and waits for it. $OBJDUMP is a program's path,
 * spaces and all, or failing that a shell command. Fails if no instruction came.
 */
int objdump_visit(const struct machine_code *code, struct span span, disassembly_visitor *visit,
		  void *context, struct error *error);

#endif
