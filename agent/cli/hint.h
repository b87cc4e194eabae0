/* The options that may help with each kind of error or warning. */
#ifndef AGENT_CLI_HINT_H
#define AGENT_CLI_HINT_H

#include "decode/base/error.h"

/* Returns "; " and the next step, to follow the message, or "" if there is none. Never NULL. */
const char *hint_for(enum error_code code);

#endif
