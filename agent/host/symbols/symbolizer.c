#include "agent/host/symbols/symbolizer.h"

#include <stdio.h>
#include <stdlib.h>

#include "ports/debuginfod/client.h"

enum { MAX_IMAGES = 1 << 14, MAX_RUNS = 1 << 16, MAX_ENTRIES = 1 << 18 };

#define SEVERAL_ENTRIES UINT64_MAX
#define ANY_CALLER UINT64_MAX

struct stream_image {
	uint64_t id;
	struct build_id build_id;
	bool is_checked, is_missing;
	bool has_unnamed_frames; /* and has been warned of */
	char path[NAME_MAX_BYTES];
};

/* What the board took for one function. */
struct run {
	uint64_t id, start, end;
};

/* Where one of the board's functions entered a run. */
struct symbolizer_entry {
	uint64_t caller, run;
	uint64_t start;
};

enum { ENTRY_KEY = offsetof(struct symbolizer_entry, start) };

static void pass(const struct symbolizer *symbolizer, const struct row *row)
{
	symbolizer->next->put(symbolizer->next, row);
}

static void *row_for(const struct table *table, const void *key)
{
	uint32_t number = table_find(table, key, table->key_size);

	return number ? table_row(table, number) : NULL;
}

static void *row_or_new(struct table *table, const void *key)
{
	void *row = row_for(table, key);

	return row || !table_room(table) ? row : table_row(table, table_add(table, key));
}

static void note_image(struct symbolizer *symbolizer, const struct image_row *row)
{
	struct stream_image *image = row_or_new(&symbolizer->images, &row->id);

	if (image) {
		image->build_id = row->build_id;
		snprintf(image->path, sizeof(image->path), "%s", row->path);
	}
}

static void warn_of_binary(const struct symbolizer *symbolizer, const struct stream_image *image,
			   const struct binary *binary)
{
	char id[2 * BUILD_ID_MAX + 1];
	struct error warning = binary->doubt;

	if (!binary->elf.symtab.size)
		error_set(&warning, "%s (build ID %s) has unnamed functions: %s", image->path,
			  build_id_text(&image->build_id, id, "unknown"), binary->problem.text);
	if (*warning.text)
		pass(symbolizer, &(struct row){ .type = ROW_WARNING,
						.warning = { ERROR_OTHER, warning.text } });
}

/* Returns NULL if the host has no file for the image. Warns once of that, or of a poor one. */
static const struct binary *binary_of(struct symbolizer *symbolizer, uint64_t image_id)
{
	struct stream_image *image = row_for(&symbolizer->images, &image_id);

	if (!image || image->is_missing)
		return NULL;

	const struct binary *binary =
		binaries_find(&symbolizer->binaries, image->path, &image->build_id);

	if (!image->is_checked)
		warn_of_binary(symbolizer, image, binary);
	image->is_checked = true;
	image->is_missing = binary->fd < 0;
	return image->is_missing ? NULL : binary;
}

static bool holds_more(const struct binary *binary, const struct symbol_match *first, uint64_t end)
{
	if (first->end >= end)
		return false;

	struct symbol_match next = symbols_find(&binary->symbols, first->end);

	return next.symbol || next.end < end;
}

static void put_function(struct symbolizer *symbolizer, struct row *row)
{
	struct function_row *function = &row->function;
	const struct binary *binary =
		*function->name ? NULL : binary_of(symbolizer, function->ref.image_id);
	char name[NAME_MAX_BYTES];

	if (!binary) {
		pass(symbolizer, row);
		return;
	}

	struct symbol_match match = symbols_find(&binary->symbols, function->ref.start);
	bool is_piece = match.symbol && match.start < function->ref.start;
	struct run *run = is_piece || holds_more(binary, &match, function->end)
				  ? row_or_new(&symbolizer->runs, &function->ref.id)
				  : row_for(&symbolizer->runs, &function->ref.id);

	if (run) {
		/*
		 * A split function's parts are declared, and get their counts, as its blocks come.
		 */
		*run = (struct run){ function->ref.id, is_piece ? match.start : function->ref.start,
				     function->end };
		return;
	}
	binary_symbol_name(binary, &match, name);
	function->name = name;
	/* The board may have taken the rest of the function for another. */
	function->end = match.symbol ? binary_symbol_end(binary, &match) : function->end;
	pass(symbolizer, row);
	function->name = "";
}

/* If `ref` is a run, declares its function at `address` and points `ref` at that. */
static bool resolve(struct symbolizer *symbolizer, struct function_ref *ref, uint64_t address,
		    uint64_t instructions)
{
	const struct run *run = row_for(&symbolizer->runs, &ref->id);
	const struct binary *binary = run ? binary_of(symbolizer, ref->image_id) : NULL;
	char name[NAME_MAX_BYTES];

	if (!binary)
		return false;

	struct symbol_match match = symbols_find(&binary->symbols, address);
	uint64_t end =
		match.symbol ? binary_symbol_end(binary, &match) : min64(match.end, run->end);

	binary_symbol_name(binary, &match, name);
	ref->start = max64(match.start, run->start);
	ref->id = function_id_of(ref->image_id, ref->start);
	pass(symbolizer, &(struct row){ .type = ROW_FUNCTION,
					.function = { .ref = *ref,
						      .end = end,
						      .name = name,
						      .instructions = instructions } });
	return true;
}

static void note_entry(struct symbolizer *symbolizer, uint64_t caller, uint64_t run, uint64_t start)
{
	struct symbolizer_entry *entry = row_or_new(
		&symbolizer->entries, &(struct symbolizer_entry){ .caller = caller, .run = run });

	if (entry)
		entry->start = entry->start && entry->start != start ? SEVERAL_ENTRIES : start;
}

static void resolve_edge(struct symbolizer *symbolizer, struct edge_row *edge)
{
	uint64_t caller = edge->from_function.id, run = edge->to_function.id;
	bool enters = branch_is_call(edge->kind) || (caller != run && edge->kind != BRANCH_RETURN);

	resolve(symbolizer, &edge->from_function, edge->from, 0);
	if (!resolve(symbolizer, &edge->to_function, edge->to, 0) || !enters)
		return;
	note_entry(symbolizer, caller, run, edge->to_function.start);
	note_entry(symbolizer, ANY_CALLER, run, edge->to_function.start);
}

/* Stands for a whole run, under an id that differs from its first function's. */
static void leave_unnamed(const struct symbolizer *symbolizer, struct function_ref *ref)
{
	struct stream_image *image = row_for(&symbolizer->images, &ref->image_id);
	struct error warning;

	ref->id = function_id_of(ref->id, ref->start);
	pass(symbolizer,
	     &(struct row){ .type = ROW_FUNCTION,
			    .function = { .ref = *ref, .end = ref->start, .name = "" } });
	if (!image || image->has_unnamed_frames)
		return;
	image->has_unnamed_frames = true;
	error_set(&warning,
		  "%s lacks unwind entries, so some frames of its call paths stay addresses; build "
		  "it with -funwind-tables -Wl,--eh-frame-hdr, or leave it its symbols",
		  image->path);
	pass(symbolizer,
	     &(struct row){ .type = ROW_WARNING, .warning = { ERROR_OTHER, warning.text } });
}

/* No branch from the caller leads to what a PLT stub calls, nor to an outermost frame. */
static uint64_t entry_of(struct symbolizer *symbolizer, const struct function_ref *caller,
			 const struct function_ref *ref)
{
	const struct run *run = row_for(&symbolizer->runs, &ref->id);
	const struct binary *binary = run && !caller ? binary_of(symbolizer, ref->image_id) : NULL;
	struct symbolizer_entry key = { .caller = caller ? caller->id : ANY_CALLER,
					.run = ref->id };
	const struct symbolizer_entry *entry = row_for(&symbolizer->entries, &key);

	if (binary && binary->elf.entry >= run->start && binary->elf.entry < run->end)
		return binary->elf.entry;
	key.caller = ANY_CALLER;
	entry = entry ? entry : row_for(&symbolizer->entries, &key);
	return entry ? entry->start : ref->start;
}

/*
 * Writes the row's frames into `frames`, and leaves out each that is a later piece of its caller.
 */
static void resolve_frames(struct symbolizer *symbolizer, struct call_row *call,
			   struct function_ref *frames)
{
	struct call_row board = *call;

	call->frames = frames;
	call->depth = call->shared = 0;
	for (uint32_t i = 0; i < board.depth; i++) {
		uint64_t entry =
			entry_of(symbolizer, i ? &board.frames[i - 1] : NULL, &board.frames[i]);
		struct function_ref *frame = &frames[call->depth];

		*frame = board.frames[i];
		if (entry == SEVERAL_ENTRIES)
			leave_unnamed(symbolizer, frame);
		else
			resolve(symbolizer, frame, entry, 0);

		bool is_piece =
			i && frame->id == frame[-1].id && frame->start < board.frames[i].start;

		call->calls = is_piece ? 0 : board.calls;
		call->depth += !is_piece;
		call->shared += !is_piece && i < board.shared;
	}
}

/* Returns whether it has written the name of a function that had none. */
static bool find_name(struct symbolizer *symbolizer, const struct named_function *function,
		      char name[NAME_MAX_BYTES])
{
	if (*function->name || !*function->image)
		return false;

	const struct binary *binary =
		binaries_find(&symbolizer->binaries, function->image, &function->build_id);

	if (binary->fd < 0)
		return false;

	struct symbol_match match = symbols_find(&binary->symbols, function->start);

	binary_symbol_name(binary, &match, name);
	return true;
}

static void put_away(struct symbolizer *symbolizer, struct away_row away)
{
	char name[NAME_MAX_BYTES];

	if (find_name(symbolizer, &away.function, name))
		away.function.name = name;
	pass(symbolizer, &(struct row){ .type = ROW_AWAY, .away = &away });
}

static void put_incident(struct symbolizer *symbolizer, struct incident_row incident)
{
	struct incident_function *functions =
		calloc(incident.function_count + 1, sizeof(*functions));
	char(*names)[NAME_MAX_BYTES] = calloc(incident.function_count + 1, NAME_MAX_BYTES);

	for (size_t i = 0; functions && names && i < incident.function_count; i++) {
		functions[i] = incident.functions[i];
		if (find_name(symbolizer, &functions[i].function, names[i]))
			functions[i].function.name = names[i];
	}
	if (functions && names)
		incident.functions = functions;
	pass(symbolizer, &(struct row){ .type = ROW_INCIDENT, .incident = &incident });
	free(names);
	free(functions);
}

static void put(struct row_consumer *consumer, const struct row *original)
{
	struct symbolizer *symbolizer = CONTAINER_OF(consumer, struct symbolizer, consumer);
	struct function_ref frames[CALL_MAX_DEPTH];
	struct row row = *original;

	if (!symbolizer->is_wanted) {
		if (row.type == ROW_FUNCTION) {
			symbolizer->instructions += row.function.instructions;
			symbolizer->unnamed += *row.function.name ? 0 : row.function.instructions;
		}
		pass(symbolizer, original);
		return;
	}
	switch (row.type) {
	case ROW_IMAGE:
		note_image(symbolizer, &row.image);
		break;
	case ROW_FUNCTION:
		put_function(symbolizer, &row);
		return;
	case ROW_AWAY:
		put_away(symbolizer, *row.away);
		return;
	case ROW_INCIDENT:
		put_incident(symbolizer, *row.incident);
		return;
	case ROW_BLOCK:
		resolve(symbolizer, &row.block.function, row.block.start,
			row.block.count * row.block.instructions);
		break;
	case ROW_EDGE:
		resolve_edge(symbolizer, &row.edge);
		break;
	case ROW_PATH:
		resolve(symbolizer, &row.path.function, row.path.blocks[0].start, 0);
		break;
	case ROW_CALL:
		resolve_frames(symbolizer, &row.call, frames);
		break;
	default:
		break;
	}
	pass(symbolizer, &row);
}

int symbolizer_init(struct symbolizer *symbolizer, const struct decode_settings *settings,
		    struct row_consumer *next, struct error *error)
{
	*symbolizer =
		(struct symbolizer){ .consumer.put = put,
				     .next = next,
				     .is_wanted = settings->sysroot || settings->debug_dirs.count ||
						  settings->vmlinux || debuginfod_fetcher() };
	if (binaries_init(&symbolizer->binaries, settings, error))
		return -1;
	if (!table_init(&symbolizer->images, MAX_IMAGES, sizeof(struct stream_image),
			sizeof(uint64_t)) &&
	    !table_init(&symbolizer->runs, MAX_RUNS, sizeof(struct run), sizeof(uint64_t)) &&
	    !table_init(&symbolizer->entries, MAX_ENTRIES, sizeof(struct symbolizer_entry),
			ENTRY_KEY))
		return 0;
	symbolizer_fini(symbolizer);
	return fail(error, "out of memory");
}

void symbolizer_fini(struct symbolizer *symbolizer)
{
	table_fini(&symbolizer->entries);
	table_fini(&symbolizer->runs);
	table_fini(&symbolizer->images);
	binaries_fini(&symbolizer->binaries);
}
