#include "decode/count/functions.h"

#include <stdlib.h>

#include "decode/image/function_search.h"

int functions_init(struct functions *functions, const struct functions_budget *budget,
		   const struct timing_settings *timing, struct images *images)
{
	size_t capacity = budget->rows / (sizeof(struct function) + TABLE_ROW_OVERHEAD);

	*functions = (struct functions){ .names = malloc(budget->names),
					 .names_used = 1,
					 .names_size = budget->names,
					 .timing = timing,
					 .images = images };
	if (!functions->names ||
	    table_init(&functions->table, min_size(1 << FUNCTION_BITS, capacity),
		       sizeof(struct function), FUNCTION_KEY))
		return -1;
	functions->names[0] = '\0';
	/* Takes up the number of FUNCTION_ELIDED, so that row numbers can serve as indexes. */
	table_add(&functions->table, &(struct function){ 0 });
	return 0;
}

void functions_fini(struct functions *functions)
{
	table_fini(&functions->table);
	free(functions->names);
}

static uint64_t end_of_code(const struct image_files *files)
{
	uint64_t end = 0;

	for (unsigned i = 0; i < files->elf.segment_count; i++)
		end = max64(end, files->elf.segments[i].address + files->elf.segments[i].size);
	return end;
}

/* The kernel's functions, and labels, have only the one name to go by. */
static uint16_t watches_of(const struct timing_settings *timing, const struct image_files *files,
			   const struct function *function, const char *name)
{
	uint16_t watches = 0;

	for (unsigned i = 0; i < timing->watch_count; i++)
		watches |= (uint16_t)(symbol_means(name, timing->watches[i].function) << i);
	for (size_t i = 0; i < files->watched_count; i++) {
		const struct watched_start *watched = &files->watched[i];

		if (watched->start == function->start)
			watches = watched->is_resolver ? watches & ~watched->watches
						       : watches | watched->watches;
	}
	return watches;
}

uint32_t functions_find(struct functions *functions, uint32_t image_number, uint64_t address)
{
	const struct image *image = images_open(functions->images, image_number);

	if (!image)
		return 0;

	struct symbol_match match = image_find_symbol(image, address);
	struct function key = { .start = match.start, .image = image_number };
	uint32_t number = table_find(&functions->table, &key, FUNCTION_KEY);

	if (number)
		return number;
	if (functions->before_change)
		functions->before_change(functions);
	number = table_add(&functions->table, &key);

	struct function *function = function_at(functions, number);
	char *name = functions->names + functions->names_used;

	image_symbol_name(image, &match, name);
	function->name = (uint32_t)functions->names_used;
	function->end = min64(match.end, end_of_code(image->files));
	function->roles = (uint16_t)function_roles(name);
	function->sets_jump = function_sets_jump(name);
	function->ends_goroutine = function_ends_goroutine(name);
	function->watches = watches_of(functions->timing, image->files, function, name);
	if (function->watches)
		function->roles |= ROLE_WATCHED;
	if (!match.symbol)
		function->roles |= ROLE_UNBOUNDED;
	else if (match.symbol->origin == SYMBOL_PLT)
		function->roles |= ROLE_STUB;
	else if (match.symbol->origin == SYMBOL_UNNAMED && match.symbol->name == MAY_BE_SEVERAL)
		function->roles |= ROLE_GUESSED;
	if (image->entry && function->start == image->entry)
		function->roles |= ROLE_STARTS_PROGRAM;
	function->id = function_id_of(image->id, function->start);
	functions->names_used += strlen(name) + 1;
	return number;
}

static void compact_names(struct functions *functions)
{
	functions->names_used = 1;
	for (uint32_t i = FUNCTION_FIRST_REAL; i < functions->table.count; i++) {
		struct function *function = function_at(functions, i);
		size_t size = strlen(functions->names + function->name) + 1;

		memmove(functions->names + functions->names_used, functions->names + function->name,
			size);
		function->name = (uint32_t)functions->names_used;
		functions->names_used += size;
	}
}

void functions_compact(struct functions *functions, uint32_t *numbers)
{
	numbers[FUNCTION_ELIDED] = 1;
	table_compact(&functions->table, numbers);
	compact_names(functions);
}

void functions_begin_batch(struct functions *functions)
{
	for (uint32_t i = 1; i < functions->images->end; i++)
		functions->images->slots[i].is_declared = false;
	for (uint32_t i = FUNCTION_FIRST_REAL; i < functions->table.count; i++)
		function_at(functions, i)->is_declared = false;
}

void functions_declare_image(struct functions *functions, uint32_t number)
{
	struct image *image = &functions->images->slots[number];
	struct row row;

	if (image->is_declared)
		return;
	row.type = ROW_IMAGE;
	row.image = (struct image_row){ .id = image_id_of(image->path, &image->build_id),
					.index = number,
					.path = image->path,
					.build_id = image->build_id,
					.undecoded = image->undecoded };
	image->is_declared = true;
	image->undecoded = 0;
	diagnostics_send(functions->images->diagnostics, &row);
}

void functions_declare(struct functions *functions, uint32_t number)
{
	struct function *function = function_at(functions, number);
	struct row row = { .type = ROW_FUNCTION };

	functions_declare_image(functions, function->image);
	function->is_declared = true;
	row.function = (struct function_row){ .ref = functions_refer(functions, number),
					      .image_index = function->image,
					      .end = function->end,
					      .name = functions->names + function->name,
					      .instructions = function->instructions,
					      .cycles = function->cycles };
	function->instructions = function->cycles = 0;
	diagnostics_send(functions->images->diagnostics, &row);
}
