/* An annotated function as lines of text, for `annotate` and `top`. */
#ifndef AGENT_HOST_CODE_ANNOTATION_TEXT_H
#define AGENT_HOST_CODE_ANNOTATION_TEXT_H

#include "agent/host/code/annotation.h"

/* `line` is safe for a terminal, has no newline, and lasts for the call. */
typedef void annotation_printer(void *context, const char *line, bool is_heading);

/* Gives the lines, starting with a heading. Unless `shows_all`, cold stretches are folded. */
void annotation_print(const struct annotation *annotation, const struct profile *profile,
		      bool shows_all, annotation_printer *print, void *context);

#endif
