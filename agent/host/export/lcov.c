/*
 * lcov's tracefile, in the form that both 1.x and 2.x read.
 *
 * That form cannot say where a function ends. lcov 2 takes it to end where the next one starts, and
 * refuses a function that did not run with a line that did. So whatever follows a function in its
 * file gets a record of its own. Which records there are depends on the binary and never on the
 * run, or tracefiles would not merge.
 */
#include <ctype.h>
#include <inttypes.h>

#include "agent/host/export/source_coverage.h"
#include "agent/view/table_cells.h"

/* Functions share their first line if one source, such as a macro, is built several ways. */
static bool starts_with(const struct covered_file *file, const struct point *function,
			const char *name)
{
	for (const struct point *at = function;; at--) {
		if (at->kind == POINT_FUNCTION && !strcmp(at->frame.function, name))
			return true;
		if (at == file->points || at[-1].frame.line != function->frame.line)
			return false;
	}
}

/*
 * Whether no line from `at` to the next function is one of `function`, which is before them, or of
 * another that starts with it.
 */
static bool is_past(const struct covered_file *file, const struct point *function,
		    const struct point *at)
{
	for (; at < file->end && at->kind != POINT_FUNCTION; at++)
		if (at->kind == POINT_LINE &&
		    (!*at->frame.function || starts_with(file, function, at->frame.function)))
			return false;
	return true;
}

/* The next point that gets a function's record, or the file's end. `record` is NULL at first. */
static const struct point *next_record(const struct covered_file *file, const struct point *record)
{
	for (const struct point *at = record ? record + 1 : file->points; at < file->end; at++) {
		if (at->kind == POINT_FUNCTION && (record || at->has_body))
			return at;
		if (at->kind == POINT_LINE && record && record->kind == POINT_FUNCTION &&
		    at->frame.line > record->frame.line && is_past(file, record, at))
			return at;
	}
	return file->end;
}

/*
 * Whether a line ran, though none of the functions that start at this record's line was entered.
 * The optimiser may leave such a way in, and an incomplete run may lack the entry.
 */
static bool ran_without_entry(const struct covered_file *file, const struct point *record)
{
	const struct point *end = record;

	for (; end < file->end && end->frame.line == record->frame.line;
	     end = next_record(file, end))
		if (end->count)
			return false;
	for (const struct point *at = record; at < end; at++)
		if (at->kind == POINT_LINE && at->count)
			return true;
	return false;
}

/* Overloads that are local to a C++ file have only their plain name. */
static bool shares_its_name(const struct covered_file *file, const struct point *record)
{
	for (const struct point *at = file->points; at < record; at++)
		if (at->kind == POINT_FUNCTION &&
		    !strcmp(at->frame.function, record->frame.function))
			return true;
	return record->kind != POINT_FUNCTION;
}

/* lcov 1.x ends a name at a comma. */
static void make_name(char name[NAME_MAX_BYTES], const struct covered_file *file,
		      const struct point *record)
{
	int length = snprintf(name, NAME_MAX_BYTES, "%.980s", record->frame.function);

	if (shares_its_name(file, record))
		snprintf(name + length, NAME_MAX_BYTES - (size_t)length, "@%u", record->frame.line);
	for (char *comma; (comma = strchr(name, ','));)
		*comma = ';';
}

static void write_named(FILE *to, const char *field, uint64_t number, const char *name)
{
	fprintf(to, "%s:%" PRIu64 ",", field, number);
	table_put_name(to, name, 0);
	fputc('\n', to);
}

static void write_sums(FILE *to, const char *prefix, uint64_t found, uint64_t hit)
{
	fprintf(to, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", prefix, found, prefix, hit);
}

static void write_functions(FILE *to, const struct covered_file *file)
{
	uint64_t found = 0, hit = 0;
	unsigned last_line = 0;
	char name[NAME_MAX_BYTES];

	for (const struct point *at = next_record(file, NULL); at < file->end;
	     at = next_record(file, at)) {
		uint64_t count =
			at->frame.line != last_line && ran_without_entry(file, at) ? 1 : at->count;

		last_line = at->frame.line;
		make_name(name, file, at);
		write_named(to, "FN", at->frame.line, name);
		write_named(to, "FNDA", count, name);
		found++;
		hit += count > 0;
	}
	write_sums(to, "FN", found, hit);
}

/*
 * Each branch is an lcov block, numbered within its line. Way 0 is taken; way 1 is not.
 *
 * A line can run without reaching any of its branches, as when they are in another inlined copy,
 * and lcov 2 refuses that. Such a line gets a further block, for the way past them. Returns whether
 * so.
 */
static bool write_branches(FILE *to, const struct point *line, const struct point *end)
{
	const struct point *at = line + 1;
	unsigned number = 0;
	bool has_bypass = line->count;

	for (; at < end && at->kind == POINT_BRANCH; at++, number++) {
		const uint64_t counts[] = { at->branch->taken, at->branch->fell_through };

		for (unsigned way = 0; way < COUNT_OF(counts); way++) {
			fprintf(to, "BRDA:%u,%u,%u,", line->frame.line, number, way);
			if (at->count)
				fprintf(to, "%" PRIu64 "\n", counts[way]);
			else
				fputs("-\n", to);
		}
		has_bypass &= !at->count;
	}
	if (number && has_bypass)
		fprintf(to, "BRDA:%u,%u,0,%" PRIu64 "\n", line->frame.line, number, line->count);
	return number && has_bypass;
}

static void write_file(void *context, const struct covered_file *file)
{
	const struct export *export = context;
	const struct coverage_sums *sums = &file->sums;
	FILE *to = export->to;
	uint64_t bypasses = 0;

	/* lcov complains of any other character in a test's name. */
	fputs("TN:", to);
	for (const char *at = export->settings->mark; at && *at; at++)
		fputc(isalnum((unsigned char)*at) ? *at : '_', to);
	fputs("\nSF:", to);
	table_put_name(to, file->path, 0);
	fputc('\n', to);
	write_functions(to, file);
	for (const struct point *at = file->points; at < file->end; at++)
		if (at->kind == POINT_LINE)
			bypasses += write_branches(to, at, file->end);
	write_sums(to, "BR", sums->found[POINT_BRANCH] + bypasses,
		   sums->hit[POINT_BRANCH] + bypasses);
	for (const struct point *at = file->points; at < file->end; at++)
		if (at->kind == POINT_LINE)
			fprintf(to, "DA:%u,%" PRIu64 "\n", at->frame.line, at->count);
	write_sums(to, "L", sums->found[POINT_LINE], sums->hit[POINT_LINE]);
	fputs("end_of_record\n", to);
}

int lcov_write(struct export *export, struct error *error)
{
	return source_coverage_visit(export, write_file, export, error);
}
