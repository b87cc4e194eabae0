/*
 * The project's one error convention: a function returns zero, or -1 (NULL for a pointer) after
 * filling in the caller's struct error. Warnings use the same codes.
 */
#ifndef DECODE_BASE_ERROR_H
#define DECODE_BASE_ERROR_H

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/*
 * What kind of thing went wrong. Logic reads the code and never the text. Nothing in decode/ knows
 * the command line: agent/cli/hint.h turns a code into the options that may help.
 */
enum error_code {
	ERROR_OTHER,
	ERROR_NO_MEMORY,       /* the machine cannot give the memory budget */
	ERROR_IMAGE_NOT_FOUND, /* and no folder was named to look in */
	ERROR_NO_KERNEL_TEXT,
	ERROR_MODULE_DIFFERS,  /* a module's file is not its loaded code */
	ERROR_BAD_IMAGE,       /* the wrong build, or damaged, or changed while in use */
	ERROR_SYMBOLS_DROPPED, /* to stay within the memory budget */
	ERROR_BAD_TRACER,      /* its registers or trace ID are invalid or unknown */
	ERROR_UNKNOWN_THREAD,  /* the trace does not say which thread ran */
	ERROR_OPENCSD_LIMIT,   /* the linked OpenCSD refuses this trace, or gets it wrong */
	ERROR_BAD_INPUT,       /* a capture or stream is damaged, or lacks a part */
	ERROR_LIVE_SOURCE,     /* tracing does not run as it was asked to */
	ERROR_BUSY,            /* something else has the tracers or the sink */
	ERROR_CUT_OFF,         /* the input ends, or was left, before the run's end */
	ERROR_REFUSED,         /* by an agent */
	ERROR_INCOMPLETE,      /* a run, where only a complete one will do */
	ERROR_CODES
};

struct error {
	enum error_code code;
	char text[1024]; /* a sentence that names the thing and the cause */
};

/* Something that the user should know, though the work goes on. The text is borrowed. */
struct warning {
	enum error_code code;
	const char *text;
};

/* Replaces the code and the text, cutting the text to fit. */
void error_set_code(struct error *error, enum error_code code, const char *format, ...)
	PRINTF_LIKE(3);

/* The same with ERROR_OTHER, for a failure that callers only show. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/*
 * Puts "CONTEXT: " before the text, as an error rises to a layer that knows more. Keeps the code.
 */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* The same three as expressions worth -1, for `return fail(error, ...)`. */
#define fail_as(...) (error_set_code(__VA_ARGS__), -1)
#define fail(...) (error_set(__VA_ARGS__), -1)
#define fail_within(...) (error_prefix(__VA_ARGS__), -1)

#endif
