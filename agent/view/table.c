#include "agent/view/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/utf8.h"
#include "decode/opencsd/opencsd.h"

enum { NAME_WIDTH = 32 };

const char *grouped(char text[GROUPED_SIZE], uint64_t value)
{
	char digits[GROUPED_SIZE], *out = text;
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, value);

	for (int i = 0; i <= count; i++) {
		if (i && i < count && (count - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return text;
}

void table_put_name(FILE *to, const char *name, int width)
{
	char safe[NAME_MAX_BYTES + 4];

	fprintf(to, "%-*s", width, utf8_printable(safe, sizeof(safe), name));
}

void table_put_weight(FILE *to, const struct profile *profile, uint64_t instructions)
{
	char text[GROUPED_SIZE];

	fprintf(to, "%6.2f%% %15s  ", percent_of(instructions, profile->instructions),
		grouped(text, instructions));
}

void table_put_error_bound(FILE *to, const struct profile *profile, enum profile_table table)
{
	const struct top_k *top_k = &profile->tables[table];
	char text[GROUPED_SIZE];

	if (top_k->folded_rows)
		fprintf(to,
			"This table was full: each count may be short by up to %s. Raise "
			"--memory.\n",
			grouped(text, top_k->error_bound));
}

static void write_totals(FILE *to, const struct profile *profile)
{
	const struct totals *totals = &profile->totals;
	char instructions[GROUPED_SIZE], bytes[GROUPED_SIZE];

	fprintf(to,
		"%s instructions from %s bytes of trace (fast engine %.1f%%, OpenCSD %s %.1f%%)\n",
		grouped(instructions, profile->instructions), grouped(bytes, totals->trace_bytes),
		percent_of(totals->by_engine[ENGINE_FAST], profile->instructions),
		opencsd_version(),
		percent_of(totals->by_engine[ENGINE_OPENCSD], profile->instructions));
	if (profile->live_ns)
		fprintf(to, "Tracing covered %.1f%% of %.1f s; the agent used %.1f%% of a core\n",
			percent_of(profile->traced_ns, profile->live_ns),
			(double)profile->live_ns / (double)NS_PER_SECOND,
			percent_of(profile->agent_cpu_ns, profile->live_ns));
}

static void write_loss(FILE *to, const struct profile *profile)
{
	struct totals totals = profile_totals(profile);
	char text[GROUPED_SIZE];
	bool has_any = false;

	for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
		if (!totals.loss[cause])
			continue;
		fprintf(to, "%s%23s  %s\n", has_any ? "" : "\nLoss:\n",
			grouped(text, totals.loss[cause]), loss_descriptions[cause].meaning);
		has_any = true;
	}
	top_k_for_each(row, &profile->tables[PROFILE_IMAGES]) {
		const struct image_info *image = top_k_value(row);

		if (!image->undecoded)
			continue;
		fprintf(to, "%23s  jumps not followed into ", grouped(text, image->undecoded));
		table_put_name(to, image->path, 0);
		fputc('\n', to);
	}
	if (!has_any)
		fprintf(to, "\nNo loss.\n");
}

static void write_row(FILE *to, const struct profile *profile, enum profile_table table,
		      const struct top_k_row *row)
{
	const struct function_info *function = top_k_value(row);

	table_put_weight(to, profile, row->weight);
	if (table == PROFILE_FUNCTIONS) {
		table_put_name(to, function->name, NAME_WIDTH);
		fputs("  ", to);
		table_put_name(to, profile_image(profile, function->image)->path, 0);
	} else if (table == PROFILE_MARKS) {
		table_put_name(to, top_k_key(row), 0);
	} else {
		fprintf(to, "%" PRId32 "%s", (int32_t)load32(top_k_key(row)),
			table == PROFILE_CPUS ? "" : " ");
		table_put_name(to, table == PROFILE_CPUS ? "" : top_k_value(row), 0);
	}
	fputc('\n', to);
}

static int write_list(FILE *to, const struct profile *profile, enum profile_table table,
		      const char *heading, uint64_t top)
{
	size_t count;
	const struct top_k_row **rows = profile_heaviest(profile, table, top, &count);
	uint64_t left = profile->instructions;

	if (!rows)
		return -1;
	fprintf(to, "\n  Share    Instructions  %s\n", heading);
	for (size_t i = 0; i < count && (rows[i]->weight || table == PROFILE_MARKS); i++) {
		write_row(to, profile, table, rows[i]);
		left -= min64(left, rows[i]->weight);
	}
	if (left) {
		table_put_weight(to, profile, left);
		fprintf(to, "(%s)\n", table == PROFILE_MARKS ? "unmarked" : "others");
	}
	table_put_error_bound(to, profile, table);
	free(rows);
	return 0;
}

static int write_overview(FILE *to, const struct profile *profile, uint64_t top)
{
	const struct top_k *tables = profile->tables;

	return write_list(to, profile, PROFILE_FUNCTIONS, "Function                          Image",
			  top) ||
	       (tables[PROFILE_PROCESSES].count > 1 &&
		write_list(to, profile, PROFILE_PROCESSES, "Process", top)) ||
	       (tables[PROFILE_CPUS].count > 1 &&
		write_list(to, profile, PROFILE_CPUS, "CPU", top)) ||
	       (tables[PROFILE_MARKS].count && write_list(to, profile, PROFILE_MARKS, "Test", 0));
}

int table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		struct error *error)
{
	write_totals(to, profile);
	if (profile->instructions && view_shows(settings, VIEW_FUNCTIONS) &&
	    write_overview(to, profile, settings->top))
		return fail(error, "out of memory");
	if (profile->instructions && path_table_write(to, profile, settings, error))
		return -1;
	write_loss(to, profile);
	return 0;
}
