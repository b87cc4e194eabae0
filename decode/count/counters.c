#include "decode/count/counters.h"

#include <stdlib.h>

/* Running one block adds fewer rows than this to any table. */
enum { ROWS_IN_RESERVE = 8 };

_Static_assert(POSITION_BITS <= 24 && PATH_MAX_BLOCKS <= UINT8_MAX,
	       "a path node's fields hold them");

static int init_share(struct table *table, size_t bytes, unsigned max_bits, size_t row_size,
		      size_t key_size)
{
	return table_init(table,
			  min_size((size_t)1 << max_bits, bytes / (row_size + TABLE_ROW_OVERHEAD)),
			  row_size, key_size);
}

int counters_init(struct counters *counters, size_t bytes, bool wants_paths, struct images *images)
{
	size_t percent = bytes / 100;

	*counters = (struct counters){ .names_size = 5 * percent,
				       .wants_paths = wants_paths,
				       .images = images };
	counters->names = malloc(counters->names_size);
	if (!counters->names ||
	    init_share(&counters->blocks, 35 * percent, POSITION_BITS, sizeof(struct block),
		       BLOCK_KEY) ||
	    init_share(&counters->functions, 7 * percent, FUNCTION_BITS, sizeof(struct function),
		       FUNCTION_KEY) ||
	    init_share(&counters->edges, 8 * percent, POSITION_BITS, sizeof(struct edge),
		       EDGE_KEY) ||
	    path_trie_init(
		    &counters->paths,
		    (uint32_t)min_size(1 << POSITION_BITS, 18 * percent / sizeof(struct path_node)),
		    counters->blocks.capacity) ||
	    call_nodes_init(&counters->call_nodes, 25 * percent))
		return -1;
	counters->block_cycles = calloc(counters->blocks.capacity, sizeof(uint64_t));
	if (!counters->block_cycles)
		return -1;
	counters->names[0] = '\0';
	counters->names_used = 1;
	/* Takes up the number of FUNCTION_ELIDED, so that row numbers can serve as indexes. */
	table_add(&counters->functions, &(struct function){ 0 });
	return 0;
}

void counters_fini(struct counters *counters)
{
	table_fini(&counters->blocks);
	table_fini(&counters->functions);
	table_fini(&counters->edges);
	path_trie_fini(&counters->paths);
	call_nodes_fini(&counters->call_nodes);
	free(counters->block_cycles);
	free(counters->names);
}

void counters_check_room(struct counters *counters)
{
	const struct table *tables[] = { &counters->blocks, &counters->functions,
					 &counters->edges };

	counters->needs_compaction =
		counters->names_size - counters->names_used < NAME_MAX_BYTES ||
		counters->paths.capacity - counters->paths.count < ROWS_IN_RESERVE;
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		counters->needs_compaction |= table_room(tables[i]) < ROWS_IN_RESERVE;
}

uint32_t counters_add(struct counters *counters, struct table *table, const void *key)
{
	counters->needs_compaction |= table_room(table) <= ROWS_IN_RESERVE;
	return table_add(table, key);
}

uint32_t counters_add_path(struct counters *counters, uint32_t parent, uint32_t block)
{
	struct path_trie *paths = &counters->paths;

	counters->needs_compaction |= paths->capacity - paths->count <= ROWS_IN_RESERVE;
	return path_trie_add(paths, parent, block);
}

static uint64_t end_of_code(const struct image_files *files)
{
	uint64_t end = 0;

	for (unsigned i = 0; i < files->segment_count; i++)
		end = max64(end, files->segments[i].address + files->segments[i].size);
	return end;
}

static uint16_t watches_naming(const struct timing_settings *timing, const char *name)
{
	uint16_t watches = 0;

	for (unsigned i = 0; timing && i < timing->watch_count; i++) {
		size_t length = strlen(timing->watches[i].function);

		if (!strncmp(name, timing->watches[i].function, length) &&
		    (!name[length] || (name[length] == '(' && !strstr(name, ".cold"))))
			watches |= (uint16_t)(1U << i);
	}
	return watches;
}

uint32_t counters_function(struct counters *counters, uint32_t image_number, uint64_t address)
{
	const struct image *image = images_open(counters->images, image_number);

	if (!image)
		return 0;

	struct symbol_match match = symbols_find(&image->files->symbols, address);
	struct function key = { .start = match.start, .image = image_number };
	uint32_t number = table_find(&counters->functions, &key, FUNCTION_KEY);

	if (number)
		return number;
	number = counters_add(counters, &counters->functions, &key);

	struct function *function = function_at(counters, number);
	char *name = counters->names + counters->names_used;

	image_symbol_name(image, &match, name);
	function->name = (uint32_t)counters->names_used;
	function->end = min64(match.end, end_of_code(image->files));
	function->roles = (uint16_t)function_roles(name);
	function->watches = watches_naming(counters->timing, name);
	if (function->watches)
		function->roles |= ROLE_WATCHED;
	if (!match.symbol)
		function->roles |= ROLE_UNBOUNDED;
	else if (match.symbol->origin == SYMBOL_PLT)
		function->roles |= ROLE_STUB;
	if (image->entry && function->start == image->entry)
		function->roles |= ROLE_STARTS_PROGRAM;
	function->ref.start = function->start;
	function->ref.image_id = image_id_of(image->path, &image->build_id);
	function->ref.id = function_id_of(function->ref.image_id, function->start);
	counters->names_used += strlen(name) + 1;
	counters_check_room(counters);
	return number;
}

uint32_t counters_block_limit(const struct counters *counters, uint32_t function, uint64_t address)
{
	uint64_t to_end = function_at(counters, function)->end - address;

	return (uint32_t)min64(BLOCK_MAX_BYTES - address % BLOCK_MAX_BYTES, max64(to_end, 1));
}
