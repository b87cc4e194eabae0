#include "agent/view/table_cells.h"

#include "decode/base/utf8.h"

void table_put_name(FILE *to, const char *name, int width)
{
	char safe[NAME_MAX_BYTES + 4];

	fprintf(to, "%-*s", width, utf8_printable(safe, sizeof(safe), name));
}

void table_put_weight(FILE *to, const struct profile *profile, struct share share, uint64_t count)
{
	char part[GROUPED_SIZE], text[GROUPED_SIZE];

	fprintf(to, "%s %15s  ", share_label(part, profile, share), grouped(text, count));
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
