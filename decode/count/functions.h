/*
 * The functions that have run, by number, with their names. Blocks and call nodes both refer to
 * them, and rows declare them once in each batch.
 */
#ifndef DECODE_COUNT_FUNCTIONS_H
#define DECODE_COUNT_FUNCTIONS_H

#include "decode/base/table.h"
#include "decode/count/roles.h"
#include "decode/count/stack_demand.h"
#include "decode/image/images.h"

/* A function's number fits this width, so that a call step packs into a word. */
enum { FUNCTION_BITS = 16 };

/* Running one block adds fewer rows than this to any table. */
enum { ROWS_IN_RESERVE = 8 };

struct function {
	uint64_t start;
	uint32_t image; /* the key ends here */
	uint32_t name;  /* offset in `names` */
	uint64_t end;
	uint64_t id;

	/* Worked out during a flush. */
	uint64_t instructions, cycles;
	uint32_t paths, next_path;

	uint16_t roles;          /* enum function_role */
	uint16_t watches;        /* a bit for each request of `timing` that names it */
	uint8_t frame_style : 2; /* enum frame_style, once a stack sample has needed it */
	bool sets_jump : 1;      /* it is setjmp, or the stub that leads there */
	bool calls_setjmp : 1;   /* and has been seen to */
	bool ends_goroutine : 1; /* each goroutine's first function returns here */
	bool is_examined : 1;    /* by decode/count/code_roles.h */
	bool is_declared, is_marked;
	bool has_edge; /* during a flush */
};

#define FUNCTION_KEY offsetof(struct function, name)

/* Whether it is known to be one function, and all of that. */
static inline bool function_has_sure_bounds(const struct function *function)
{
	return !(function->roles & (ROLE_UNBOUNDED | ROLE_GUESSED));
}

struct functions {
	struct table table;
	char *names;
	size_t names_used, names_size;
	const struct timing_settings *timing;
	struct images *images;
	struct stack_demand stack_demand;
	/*
	 * May be NULL. Called before the table changes, to wait for another thread that reads it.
	 */
	void (*before_change)(struct functions *functions);
};

struct functions_budget {
	size_t rows, names; /* bytes */
};

/*
 * `timing` says which functions are watched; it and `images` must outlive the table. Returns -1 if
 * memory is short; the table needs functions_fini() either way.
 */
int functions_init(struct functions *functions, const struct functions_budget *budget,
		   const struct timing_settings *timing, struct images *images);

/* Also takes a table that is all zero. */
void functions_fini(struct functions *functions);

/* Whether so little room is left that the table must be compacted before the next block runs. */
static inline bool functions_are_full(const struct functions *functions)
{
	return table_room(&functions->table) < ROWS_IN_RESERVE ||
	       functions->names_size - functions->names_used < NAME_MAX_BYTES;
}

/*
 * Returns the function at an address, adding it if it is new; 0 if the image has become unusable.
 * The table must not be full.
 */
uint32_t functions_find(struct functions *functions, uint32_t image_number, uint64_t address);

/* Keeps the functions whose entry in `numbers` is set, as table_compact() does. */
void functions_compact(struct functions *functions, uint32_t *numbers);

/* Starts a batch of rows, in which no image and no function has been declared yet. */
void functions_begin_batch(struct functions *functions);

/* Sends an image's row, unless the batch has it. */
void functions_declare_image(struct functions *functions, uint32_t number);

/* Sends a function's row with its counts, which start again from zero. */
void functions_declare(struct functions *functions, uint32_t number);

/* The row with this number. Row 0 is all zero, and stands for none. */
static inline struct function *function_at(const struct functions *functions, uint32_t number)
{
	return (struct function *)functions->table.rows + number;
}

/* How a row refers to a function, which is declared first if the batch lacks it. */
static inline struct function_ref functions_refer(struct functions *functions, uint32_t number)
{
	const struct function *function = function_at(functions, number);

	if (number < FUNCTION_FIRST_REAL)
		return (struct function_ref){ .id = number, .index = number };
	if (!function->is_declared)
		functions_declare(functions, number);
	return (struct function_ref){ function->id, functions->images->slots[function->image].id,
				      function->start, number };
}

#endif
