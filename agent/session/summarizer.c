#include "agent/session/summarizer.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

enum { PATH_ERROR_SHARE = 1024, FUNCTION_ERROR_SHARE = 4096, NAMED_INDEXES = 1 << 16 };

#define NO_NAME UINT32_MAX

int summarizer_init(struct summarizer *summarizer, size_t bytes, struct error *error)
{
	size_t percent = bytes / 100;

	summarizer->names_size = min_size(64 * MIB, 20 * percent);
	summarizer->names = malloc(summarizer->names_size);
	summarizer->name_places = calloc(NAMED_INDEXES, sizeof(uint32_t));
	if (!summarizer->names || !summarizer->name_places)
		return fail_as(error, ERROR_NO_MEMORY, "cannot reserve memory for summaries");
	summarizer->names[0] = '\0';
	summarizer->names_used = 1;
	if (profile_init(&summarizer->window, 25 * percent, DETAIL_PATHS | DETAIL_LATENCY, error))
		return -1;
	return profile_init(&summarizer->total, 28 * percent,
			    DETAIL_HOT_CALLS | DETAIL_LATENCY | DETAIL_WORST_INCIDENT, error);
}

void summarizer_fini(struct summarizer *summarizer)
{
	profile_fini(&summarizer->window);
	profile_fini(&summarizer->total);
	free(summarizer->names);
	free(summarizer->name_places);
}

static void put(struct profile *profile, const struct row *row)
{
	profile->consumer.put(&profile->consumer, row);
}

static bool has_function(const struct profile *profile, uint64_t id)
{
	return top_k_find(&profile->tables[PROFILE_FUNCTIONS], &id, sizeof(id));
}

static void sift_function(struct profile *profile, struct top_k_sieve *sieve, const struct row *row)
{
	const struct function_row *function = &row->function;
	struct top_k *table = &profile->tables[PROFILE_FUNCTIONS];

	if (!table->folded_rows || has_function(profile, function->ref.id) ||
	    !top_k_skip(table, sieve, (uint32_t)function->ref.id, function->instructions,
			table->total / FUNCTION_ERROR_SHARE))
		put(profile, row);
}

static void keep_name(struct summarizer *summarizer, const struct function_row *function)
{
	if (function->ref.index >= NAMED_INDEXES)
		return;

	uint32_t *place = &summarizer->name_places[function->ref.index];
	size_t size = strlen(function->name) + 1;

	if (*place < summarizer->names_used && !strcmp(summarizer->names + *place, function->name))
		return;
	*place = size == 1 ? 0 : NO_NAME;
	if (size == 1 || size > summarizer->names_size - summarizer->names_used)
		return;
	*place = (uint32_t)summarizer->names_used;
	memcpy(summarizer->names + *place, function->name, size);
	summarizer->names_used += size;
}

static void restore_name(struct summarizer *summarizer, const struct function_ref *function)
{
	uint32_t place = function->index < NAMED_INDEXES ? summarizer->name_places[function->index]
							 : NO_NAME;

	if (function->id >= FUNCTION_FIRST_REAL && place < summarizer->names_used &&
	    !has_function(&summarizer->window, function->id))
		put(&summarizer->window,
		    &(struct row){
			    .type = ROW_FUNCTION,
			    .function = { .ref = *function, .name = summarizer->names + place } });
}

static void note_weight(struct path_sieve *sieve, uint64_t weight)
{
	for (uint64_t *at = sieve->heaviest; at < sieve->heaviest + SUMMARY_PATHS; at++) {
		uint64_t lesser = min64(*at, weight);

		*at = max64(*at, weight);
		weight = lesser;
	}
}

/*
 * The window's functions mostly come first, and so tell how much its paths will weigh. However flat
 * the profile, the limit stays below the rows that the summary will show.
 */
static inline bool skips(struct summarizer *summarizer, enum profile_table table,
			 struct path_sieve *sieve, uint32_t hash, uint64_t weight)
{
	struct top_k *tables = summarizer->window.tables;
	uint16_t *tag = &sieve->tags[hash % TOP_K_SIEVE_BUCKETS];
	uint64_t expected = max64(max64(tables[PROFILE_FUNCTIONS].total, tables[table].total),
				  summarizer->last_instructions);
	uint64_t limit = min64(expected / PATH_ERROR_SHARE, sieve->heaviest[SUMMARY_PATHS - 1] / 2);

	if (LIKELY(*tag != hash >> 16 &&
		   top_k_skip(&tables[table], &sieve->sieve, hash, weight, limit)))
		return true;
	*tag = (uint16_t)(hash >> 16);
	note_weight(sieve, weight);
	return false;
}

static void add_call(struct summarizer *summarizer, const struct call_row *call)
{
	struct row row = { .type = ROW_CALL, .call = *call };

	row.call.shared = 0;
	put(&summarizer->window, &row);
	if (!summarizer->window.tables[PROFILE_FUNCTIONS].folded_rows)
		return;
	for (uint32_t i = summarizer->named_frames; i < call->depth; i++)
		restore_name(summarizer, &call->frames[i]);
	summarizer->named_frames = call->depth;
}

static void sift_call(struct summarizer *summarizer, const struct call_row *call)
{
	uint32_t *hashes = summarizer->stack_hashes, hash = hashes[call->shared];

	for (uint32_t i = call->shared; i < call->depth; i++) {
		uint64_t id = call->frames[i].id;

		hash = ((uint32_t)hash_mix(hash, id) & ~1U) | (hash & 1) | (id == FUNCTION_UNKNOWN);
		hashes[i + 1] = hash;
	}
	summarizer->in_calls[hash & 1] += call->self;
	summarizer->named_frames = (uint32_t)min64(summarizer->named_frames, call->shared);
	if (!skips(summarizer, PROFILE_CALLS, &summarizer->calls, hash >> 1, call->self))
		add_call(summarizer, call);
}

static void add_path(struct summarizer *summarizer, const struct full_path_row *path)
{
	struct span spans[PATH_MAX_BLOCKS];

	for (uint32_t i = 0; i < path->length; i++)
		spans[i] = path->blocks[i].span;
	restore_name(summarizer, &path->function);
	put(&summarizer->window, &(struct row){ .type = ROW_PATH,
						.path = { path->function, spans, path->length,
							  path->instructions, path->count } });
}

static void sift_path(struct summarizer *summarizer, const struct full_path_row *path)
{
	uint64_t hash = hash_mix(path->blocks[0].span.start << 16 ^ path->instructions,
				 path->blocks[path->length - 1].span.end << 32);

	if (!skips(summarizer, PROFILE_PATHS, &summarizer->paths, (uint32_t)hash_mix(hash, 0),
		   path->count * path->instructions))
		add_path(summarizer, path);
}

/* Of call rows, the session's profile wants only how much had a stack, and how much a whole one. */
static void pass_on_calls(struct summarizer *summarizer)
{
	static const struct function_ref frames[] = { { .id = FUNCTION_ELIDED },
						      { .id = FUNCTION_UNKNOWN } };

	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		put(&summarizer->total,
		    &(struct row){ .type = ROW_CALL,
				   .call = { .frames = &frames[i],
					     .depth = 1,
					     .self = summarizer->in_calls[i] } });
		summarizer->in_calls[i] = 0;
	}
}

static void put_rare(struct summarizer *summarizer, const struct row *row)
{
	if (row->type == ROW_FUNCTION) {
		keep_name(summarizer, &row->function);
		sift_function(&summarizer->window, &summarizer->window_functions, row);
		sift_function(&summarizer->total, &summarizer->total_functions, row);
		return;
	}
	if (row->type == ROW_TOTALS)
		pass_on_calls(summarizer);
	put(&summarizer->window, row);
	put(&summarizer->total, row);
}

void summarizer_put(struct summarizer *summarizer, const struct row *row)
{
	if (row->type == ROW_CALL)
		sift_call(summarizer, &row->call);
	else if (row->type == ROW_FULL_PATH)
		sift_path(summarizer, row->full_path);
	else if (row->type != ROW_BLOCK && row->type != ROW_EDGE)
		put_rare(summarizer, row);
}

static void clear_sieve(struct path_sieve *sieve)
{
	top_k_sieve_clear(&sieve->sieve);
	memset(sieve->tags, 0, sizeof(sieve->tags));
	memset(sieve->heaviest, 0, sizeof(sieve->heaviest));
}

void summarizer_close_window(struct summarizer *summarizer, const struct window_row *window)
{
	put(&summarizer->total, &(struct row){ .type = ROW_WINDOW, .window = *window });
	profile_add_hot_calls(&summarizer->total, &summarizer->window);
	rows_end_stretch(&summarizer->total.consumer);
	summarizer->last_instructions = window->instructions;
	profile_clear(&summarizer->window);
	top_k_sieve_clear(&summarizer->window_functions);
	clear_sieve(&summarizer->calls);
	clear_sieve(&summarizer->paths);
	summarizer->names_used = 1;
	summarizer->named_frames = 0;
}
