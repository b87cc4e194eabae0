#include "agent/host/code/annotation_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "agent/view/label.h"
#include "decode/base/utf8.h"

enum { COUNT_WIDTH = 13, TAKEN_WIDTH = 6 };

struct printing {
	const struct annotation *annotation;
	annotation_printer *print;
	void *context;
	int margin; /* the columns before an address */
};

static void PRINTF_LIKE(3)
	print_line(const struct printing *printing, bool is_heading, const char *format, ...)
{
	char text[2 * NAME_MAX_BYTES], safe[sizeof(text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *tab = text; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	printing->print(printing->context, utf8_printable(safe, sizeof(safe), text), is_heading);
}

static int cycles_width(const struct annotation *annotation)
{
	return annotation->has_cycles ? COUNT_WIDTH + 1 : 0;
}

/* 0% and 100% are kept for a branch that only ever went one way. */
static const char *taken_text(char text[GROUPED_SIZE], const struct annotated_instruction *at)
{
	double share = percent_of(at->taken, at->count);

	if (!at->is_conditional_branch || !at->count)
		return "";
	if (!at->taken || at->taken >= at->count)
		return at->taken ? "100%" : "0%";
	snprintf(text, GROUPED_SIZE, "%.1f%%", share < 0.1 ? 0.1 : share > 99.9 ? 99.9 : share);
	return text;
}

static void print_instruction(const struct printing *printing,
			      const struct annotated_instruction *at)
{
	char count[GROUPED_SIZE], cycles[GROUPED_SIZE], taken[GROUPED_SIZE], text[NAME_MAX_BYTES];

	if (at->place)
		print_line(printing, false, "%*s%s%s%s", printing->margin, "", at->place,
			   at->source ? "  " : "", at->source ? at->source : "");
	print_line(printing, false, "%*s%*s  %*s  %s     %" PRIx64 "  %s", COUNT_WIDTH,
		   at->count ? grouped(count, at->count) : ".", cycles_width(printing->annotation),
		   at->cycles ? grouped(cycles, at->cycles) : "", TAKEN_WIDTH,
		   taken_text(taken, at), at->paths, at->address, annotated_text(at, text));
}

static void print_paths(const struct printing *printing, const struct profile *profile)
{
	const struct annotation *annotation = printing->annotation;
	uint64_t whole = profile_function(profile, annotation->function)->cost.instructions;
	char count[GROUPED_SIZE];

	for (size_t i = 0; i < annotation->path_count; i++)
		print_line(printing, false,
			   "Path %c: %5.1f%% of the function's instructions, in %s run%s",
			   annotation_path_letter(i),
			   percent_of(annotation->paths[i]->weight, whole),
			   grouped(count, path_count(annotation->paths[i])),
			   path_count(annotation->paths[i]) == 1 ? "" : "s");
}

static void print_cost(const struct printing *printing, const struct profile *profile,
		       const struct function_info *function, enum metric metric)
{
	struct share share = estimator_share(&profile->estimator, function->cost, profile->cost,
					     metric, &function->history);
	char count[GROUPED_SIZE], text[GROUPED_SIZE];

	share_label(text, profile, share);
	print_line(printing, false, "%s %s, %s of all",
		   grouped(count, cost_in(function->cost, metric)),
		   metric == METRIC_CYCLES ? "cycles" : "instructions", text + strspn(text, " "));
}

static void print_summary(const struct printing *printing, const struct profile *profile)
{
	const struct annotation *annotation = printing->annotation;
	const struct function_info *function = profile_function(profile, annotation->function);
	char name[LABEL_SIZE];

	print_line(printing, true, "%s in %s", function_label(name, profile, annotation->function),
		   profile_image(profile, function->image)->path);
	print_cost(printing, profile, function, METRIC_INSTRUCTIONS);
	if (annotation->has_cycles)
		print_cost(printing, profile, function, METRIC_CYCLES);
	print_paths(printing, profile);
	if (profile->tables[PROFILE_BLOCKS].folded_rows)
		print_line(printing, false,
			   "The table of blocks was full, so counts may be short. Raise --memory.");
	if (!annotation->has_text)
		print_line(printing, false, "Note: %s", annotation->text_problem.text);
}

void annotation_print(const struct annotation *annotation, const struct profile *profile,
		      bool shows_all, annotation_printer *print, void *context)
{
	struct printing printing = { annotation, print, context,
				     COUNT_WIDTH + cycles_width(annotation) + TAKEN_WIDTH +
					     (int)sizeof("    Paths  ") - 1 };
	char text[GROUPED_SIZE];

	print_summary(&printing, profile);
	print(context, "", false);
	print_line(&printing, true, "%*s%*s  %*s  Paths  Source and code", COUNT_WIDTH, "Count",
		   cycles_width(annotation), annotation->has_cycles ? "Cycles" : "", TAKEN_WIDTH,
		   "Taken");
	for (size_t i = 0; i < annotation->count;) {
		size_t cold = shows_all ? 0 : annotation_cold_stretch(annotation, i);

		if (cold)
			print_line(&printing, false, "%*s(%s instructions that never ran)",
				   printing.margin, "", grouped(text, cold));
		else
			print_instruction(&printing, &annotation->instructions[i]);
		i += cold ? cold : 1;
	}
	if (annotation->is_cut)
		print_line(&printing, false, "%*s(the rest is left out)", printing.margin, "");
}
