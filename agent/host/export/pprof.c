/*
 * pprof's profile.proto, compressed. Protocol buffers let a message's fields come in any order, so
 * each string, mapping and function is written when a sample first needs it.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/host/export/export.h"
#include "agent/view/diagnosis.h"
#include "decode/base/table.h"
#include "decode/base/utf8.h"

/* Field numbers, by message. */
enum {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE,
	PPROF_MAPPING,
	PPROF_LOCATION,
	PPROF_FUNCTION,
	PPROF_STRING,
	PPROF_TIME = 9,
	PPROF_DURATION,
	PPROF_PERIOD_TYPE,
	PPROF_PERIOD,
	PPROF_COMMENT,
	PPROF_DEFAULT_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAP_ID = 1, MAP_LIMIT = 3, MAP_PATH = 5, MAP_BUILD_ID, MAP_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_TYPE_BITS = 3, MAX_FIELD_BYTES = 11 };

/* Large enough for the longest, which is a sample. */
struct message {
	size_t size;
	uint8_t bytes[(CALL_MAX_DEPTH + 16) * MAX_FIELD_BYTES];
};

enum label { LABEL_PID, LABEL_TID, LABEL_PROCESS, LABEL_THREAD, LABELS };

struct pprof {
	struct export *export;
	gzFile file;
	uint64_t strings;
	uint64_t label_keys[LABELS]; /* strings */
	struct owner owner;          /* of the last sample, and its two names as strings */
	uint64_t process_name, thread_name;
	struct table images, functions; /* of ids; a row's number is its id in the file */
};

static void add_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		message->bytes[message->size++] = (uint8_t)(value | 0x80);
	message->bytes[message->size++] = (uint8_t)value;
}

static void add_number(struct message *message, unsigned field, uint64_t value)
{
	add_varint(message, field << WIRE_TYPE_BITS | WIRE_NUMBER);
	add_varint(message, value);
}

static void add_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
	add_varint(message, field << WIRE_TYPE_BITS | WIRE_BYTES);
	add_varint(message, size);
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

static void write_field(const struct pprof *pprof, unsigned field, const void *bytes, size_t size)
{
	struct message head = { 0 };

	add_varint(&head, field << WIRE_TYPE_BITS | WIRE_BYTES);
	add_varint(&head, size);
	gzwrite(pprof->file, head.bytes, (unsigned)head.size);
	gzwrite(pprof->file, bytes, (unsigned)size);
}

/* Returns its index. */
static uint64_t write_string(struct pprof *pprof, const char *text)
{
	char safe[NAME_MAX_BYTES + 4];

	if (!*text && pprof->strings)
		return 0;
	utf8_printable(safe, sizeof(safe), text);
	write_field(pprof, PPROF_STRING, safe, strlen(safe));
	return pprof->strings++;
}

static uint64_t write_value_type(struct pprof *pprof, unsigned field, const char *name)
{
	struct message type = { 0 };
	uint64_t index = write_string(pprof, name);

	add_number(&type, TYPE_NAME, index);
	add_number(&type, TYPE_UNIT, write_string(pprof, "count"));
	write_field(pprof, field, type.bytes, type.size);
	return index;
}

static uint32_t mapping_for(struct pprof *pprof, uint64_t id)
{
	const struct image_info *image = profile_image(pprof->export->profile, id);
	uint32_t number = table_find(&pprof->images, &id, sizeof(id));
	struct message mapping = { 0 };
	char text[2 * BUILD_ID_MAX + 1];

	if (number || !table_room(&pprof->images))
		return number;
	number = table_add(&pprof->images, &id);
	add_number(&mapping, MAP_ID, number);
	add_number(&mapping, MAP_LIMIT, UINT64_MAX);
	add_number(&mapping, MAP_PATH, write_string(pprof, image->path));
	add_number(&mapping, MAP_BUILD_ID,
		   write_string(pprof, build_id_text(&image->build_id, text, "")));
	add_number(&mapping, MAP_HAS_FUNCTIONS, true);
	write_field(pprof, PPROF_MAPPING, mapping.bytes, mapping.size);
	return number;
}

/* A function has one location, with the same number. `info` is NULL if it is in no image. */
static void write_function(struct pprof *pprof, uint32_t number, const char *name,
			   const struct function_info *info)
{
	struct message function = { 0 }, line = { 0 }, location = { 0 };
	char path[NAME_MAX_BYTES] = "";
	unsigned first_line = info ? export_declaration(pprof->export, info, path) : 0;

	add_number(&function, FUNCTION_ID, number);
	add_number(&function, FUNCTION_NAME, write_string(pprof, name));
	add_number(&function, FUNCTION_FILE, write_string(pprof, path));
	add_number(&function, FUNCTION_LINE, first_line);
	write_field(pprof, PPROF_FUNCTION, function.bytes, function.size);
	add_number(&line, LINE_FUNCTION, number);
	add_number(&line, LINE_NUMBER, first_line);
	add_number(&location, LOCATION_ID, number);
	if (info) {
		add_number(&location, LOCATION_MAPPING, mapping_for(pprof, info->image));
		add_number(&location, LOCATION_ADDRESS, info->start);
	}
	add_bytes(&location, LOCATION_LINE, line.bytes, line.size);
	write_field(pprof, PPROF_LOCATION, location.bytes, location.size);
}

static uint32_t location_for(struct pprof *pprof, uint64_t id)
{
	const struct function_info *info = profile_function(pprof->export->profile, id);

	/* All that were folded away share one row, so the table has room for every other. */
	id = info->image ? id : min64(id, FUNCTION_FIRST_REAL);

	uint32_t number = table_find(&pprof->functions, &id, sizeof(id));

	if (!number) {
		number = table_add(&pprof->functions, &id);
		write_function(pprof, number, info->name, info->image ? info : NULL);
	}
	return number;
}

static void add_label(struct message *sample, uint64_t key, unsigned field, uint64_t value)
{
	struct message label = { 0 };

	add_number(&label, LABEL_KEY, key);
	add_number(&label, field, value);
	add_bytes(sample, SAMPLE_LABEL, label.bytes, label.size);
}

static void add_owner(struct pprof *pprof, struct message *sample, struct owner owner)
{
	const struct profile *profile = pprof->export->profile;
	const uint64_t *keys = pprof->label_keys;

	if (owner.pid <= 0)
		return;
	if (owner.pid != pprof->owner.pid || owner.tid != pprof->owner.tid) {
		pprof->owner = owner;
		pprof->process_name =
			write_string(pprof, profile_comm(profile, owner.pid, OWNER_ANY));
		pprof->thread_name =
			write_string(pprof, profile_comm(profile, owner.pid, owner.tid));
	}
	add_label(sample, keys[LABEL_PID], LABEL_NUMBER, (uint64_t)owner.pid);
	if (pprof->process_name)
		add_label(sample, keys[LABEL_PROCESS], LABEL_TEXT, pprof->process_name);
	if (owner.tid > 0)
		add_label(sample, keys[LABEL_TID], LABEL_NUMBER, (uint64_t)owner.tid);
	if (pprof->thread_name)
		add_label(sample, keys[LABEL_THREAD], LABEL_TEXT, pprof->thread_name);
}

static void write_sample(const struct pprof *pprof, struct message *sample, struct call_info info)
{
	add_number(sample, SAMPLE_VALUE, info.calls);
	add_number(sample, SAMPLE_VALUE, info.cost.instructions);
	if (pprof->export->profile->cost.cycles)
		add_number(sample, SAMPLE_VALUE, info.cost.cycles);
	write_field(pprof, PPROF_SAMPLE, sample->bytes, sample->size);
}

static void write_remainder(struct pprof *pprof, struct cost cost)
{
	struct message sample = { 0 };

	write_function(pprof, pprof->functions.count, UNATTRIBUTED, NULL);
	add_number(&sample, SAMPLE_LOCATION, pprof->functions.count);
	write_sample(pprof, &sample, (struct call_info){ .cost = cost });
}

static void write_head(struct pprof *pprof)
{
	static const char *const label_names[LABELS] = { "pid", "tid", "process", "thread" };
	const struct export *export = pprof->export;
	const struct profile *profile = export->profile;
	struct message head = { 0 };
	struct error comment = { .text = "complete" };

	write_string(pprof, "");
	write_value_type(pprof, PPROF_SAMPLE_TYPE, "calls");

	uint64_t instructions = write_value_type(pprof, PPROF_SAMPLE_TYPE, "instructions");
	uint64_t cycles =
		profile->cost.cycles ? write_value_type(pprof, PPROF_SAMPLE_TYPE, "cycles") : 0;

	write_value_type(pprof, PPROF_PERIOD_TYPE, "instructions");
	add_number(&head, PPROF_PERIOD, 1);
	add_number(&head, PPROF_DEFAULT_TYPE,
		   profile->metric == METRIC_CYCLES ? cycles : instructions);
	add_number(&head, PPROF_TIME, export->start_time_ns);
	add_number(&head, PPROF_DURATION,
		   export->duration_ns ? export->duration_ns : profile->live_ns);
	if (diagnosis_check_complete(profile, &comment))
		error_prefix(&comment, "incomplete");
	add_number(&head, PPROF_COMMENT, write_string(pprof, comment.text));
	if (profile_is_sampled(profile)) {
		double per_draw = profile_error_scale(profile) / NORMAL_LIMIT;

		error_set(&comment, "estimates: a share is as sure as from %.0f random draws",
			  1 / (per_draw * per_draw < 1 ? per_draw * per_draw : 1));
		add_number(&head, PPROF_COMMENT, write_string(pprof, comment.text));
	}
	gzwrite(pprof->file, head.bytes, (unsigned)head.size);
	for (size_t i = 0; i < LABELS; i++)
		pprof->label_keys[i] = write_string(pprof, label_names[i]);
}

static void write_profile(struct pprof *pprof, const struct top_k_row **rows, size_t count)
{
	struct cost remainder = export_remainder(pprof->export->profile);
	uint64_t main_image;
	struct error ignored;

	write_head(pprof);
	/* The first mapping is taken for the program. */
	if (!export_choose_image(pprof->export, &main_image, &ignored))
		mapping_for(pprof, main_image);
	for (size_t i = 0; i < count; i++) {
		const struct call_key *call = call_key_of(rows[i]);
		struct message sample = { 0 };

		for (size_t frame = call_depth(rows[i]); frame--;)
			add_number(&sample, SAMPLE_LOCATION,
				   location_for(pprof, call->frames[frame]));
		add_owner(pprof, &sample, call->owner);
		write_sample(pprof, &sample, *call_info_of(rows[i]));
	}
	if (remainder.instructions || remainder.cycles)
		write_remainder(pprof, remainder);
}

int pprof_write(struct export *export, struct error *error)
{
	enum { SPARE_ROWS = FUNCTION_FIRST_REAL + 2 };
	const struct top_k *tables = export->profile->tables;
	struct pprof pprof = { .export = export, .owner = EVERY_OWNER };
	size_t count;
	const struct top_k_row **rows = profile_heaviest(export->profile, PROFILE_CALLS, 0, &count);
	int result = 0;

	if (rows &&
	    !table_init(&pprof.images, tables[PROFILE_IMAGES].count + SPARE_ROWS, sizeof(uint64_t),
			sizeof(uint64_t)) &&
	    !table_init(&pprof.functions, tables[PROFILE_FUNCTIONS].count + SPARE_ROWS,
			sizeof(uint64_t), sizeof(uint64_t)))
		pprof.file = gzdopen(dup(fileno(export->to)), "wb");
	if (pprof.file)
		write_profile(&pprof, rows, count);
	if (!pprof.file || gzclose(pprof.file) != Z_OK)
		result = fail(error, "cannot write the profile: %s", strerror(errno));
	table_fini(&pprof.functions);
	table_fini(&pprof.images);
	free(rows);
	return result;
}
