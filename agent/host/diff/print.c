#include "agent/host/diff/print.h"

#include "agent/output/json.h"
#include "agent/view/table.h"
#include "decode/base/bytes.h"

enum { FUNCTIONS_UNDER_A_TEST = 3 };

static const char *const side_names[SIDES] = { "base", "new" };

/* Gives the next function of `test` that changed, from `*at` on, while `*left` lasts. */
static const struct change *next_function(const struct comparison *comparison, const char *test,
					  size_t *at, uint64_t *left)
{
	const struct changes *changes =
		&comparison->changes[*test ? CHANGES_TEST_FUNCTIONS : CHANGES_FUNCTIONS];

	while (*left && *at < changes->count) {
		const struct change *change = &changes->items[(*at)++];

		if (change_size(comparison, change) == 0)
			break;
		if (!strcmp(change->test, test)) {
			--*left;
			return change;
		}
	}
	return NULL;
}

static void print_counts(const struct change *change)
{
	uint64_t before = change->counts[BASE], after = change->counts[NEW];
	char texts[SIDES][GROUPED_SIZE], growth[GROUPED_SIZE + 1];

	growth[0] = after < before ? '-' : '+';
	grouped(growth + 1, max64(before, after) - min64(before, after));
	printf("%15s %15s %15s ", grouped(texts[BASE], before), grouped(texts[NEW], after),
	       growth + (before == after));
	if (before && change->is_in[NEW])
		printf("%+9.2f%%", change_percent(change));
	else
		printf("%10s", !change->is_in[NEW] ? "gone" : after ? "new" : "");
}

static void print_row(const struct comparison *comparison, const struct change *change, int indent,
		      const char *name)
{
	if (compares_shares(comparison))
		printf("%9.2f%% %9.2f%% %+10.2f", change->base_share, change->new_share,
		       change_of_share(change));
	else
		print_counts(change);
	printf("  %*s", indent, "");
	table_put_name(stdout, name, 0);
	putchar('\n');
}

static void print_heading(const struct comparison *comparison, const char *heading)
{
	if (compares_shares(comparison))
		printf("\n%10s %10s %10s  %s\n", "Base", "New", "Points", heading);
	else
		printf("\n%15s %15s %15s %10s  %s\n", "Base", "New", "Change", "", heading);
}

static void print_functions(const struct comparison *comparison, const char *test, uint64_t left)
{
	size_t at = 0;

	for (const struct change *change; (change = next_function(comparison, test, &at, &left));)
		print_row(comparison, change, *test ? 2 : 0, change->function);
}

void comparison_print_table(const struct comparison *comparison, uint64_t top)
{
	const struct changes *tests = &comparison->changes[CHANGES_TESTS];
	const struct changes *functions = &comparison->changes[CHANGES_FUNCTIONS];
	char before[GROUPED_SIZE], after[GROUPED_SIZE];

	printf("%s instructions became %s (%+.2f%%)\n",
	       grouped(before, comparison->total.counts[BASE]),
	       grouped(after, comparison->total.counts[NEW]), change_percent(&comparison->total));
	for (size_t side = 0; side < SIDES; side++)
		if (comparison->partial[side].text[0])
			printf("The %s run is partial (%s), so only shares can be compared.\n",
			       side_names[side], comparison->partial[side].text);
	if (tests->count)
		print_heading(comparison, "Test");
	for (size_t i = 0; i < tests->count; i++) {
		print_row(comparison, &tests->items[i], 0, tests->items[i].test);
		print_functions(comparison, tests->items[i].test, FUNCTIONS_UNDER_A_TEST);
	}
	if (change_size(comparison, functions->items) == 0) {
		printf("\nNo function changed.\n");
		return;
	}
	print_heading(comparison, "Function");
	print_functions(comparison, "", top ? top : UINT64_MAX);
}

static void change_json(struct json *json, const struct change *change)
{
	for (size_t side = 0; side < SIDES; side++) {
		if (change->is_in[side])
			json_number(json, side_names[side], change->counts[side]);
		else
			json_string(json, side_names[side], NULL);
	}
	json_signed(json, "change", (int64_t)(change->counts[NEW] - change->counts[BASE]));
	json_ratio(json, "ratio", change->counts[NEW], change->counts[BASE]);
}

static void share_json(struct json *json, const char *name, double percent)
{
	enum { PARTS_IN_A_PERCENT = 10000 };

	json_ratio(json, name, (uint64_t)(PARTS_IN_A_PERCENT * (percent < 100 ? percent : 100)),
		   100 * PARTS_IN_A_PERCENT);
}

static void open_change(struct json *json, const char *field, const char *name,
			const struct change *change)
{
	json_open(json, NULL, '{');
	json_string(json, field, name);
	change_json(json, change);
	share_json(json, "base_share", change->base_share);
	share_json(json, "new_share", change->new_share);
}

static void functions_json(struct json *json, const struct comparison *comparison, const char *test,
			   uint64_t top)
{
	uint64_t left = top ? top : UINT64_MAX;
	size_t at = 0;

	json_open(json, "functions", '[');
	for (const struct change *change; (change = next_function(comparison, test, &at, &left));) {
		open_change(json, "name", change->function, change);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void comparison_print_json(const struct comparison *comparison, uint64_t top,
			   const char *regression)
{
	const struct changes *tests = &comparison->changes[CHANGES_TESTS];
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), stdout);

	json_open(&json, NULL, '{');
	change_json(&json, &comparison->total);
	json_string(&json, "compares", compares_shares(comparison) ? "shares" : "instructions");
	json_open(&json, "partial", '{');
	for (size_t side = 0; side < SIDES; side++)
		if (comparison->partial[side].text[0])
			json_string(&json, side_names[side], comparison->partial[side].text);
	json_close(&json, '}');
	json_string(&json, "regression", regression);
	json_open(&json, "tests", '[');
	for (size_t i = 0; i < tests->count; i++) {
		open_change(&json, "label", tests->items[i].test, &tests->items[i]);
		functions_json(&json, comparison, tests->items[i].test, top);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	functions_json(&json, comparison, "", top);
	json_end_line(&json);
}
