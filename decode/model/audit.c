#include "decode/model/audit.h"

#include "decode/base/bytes.h"

/* The tolerance: so many instructions for each exception, and one in so many of all. */
enum { SLACK_PER_EXCEPTION = 2, SLACK_ONE_IN = 1000 };

void audit_flush(struct audit *audit, struct totals *totals)
{
	const struct audit_evidence *fresh = &audit->fresh;

	coverage_add(&totals->coverage,
		     &(struct coverage){ .known = audit->figures,
					 .unknown = ALL_FIGURES & ~audit->figures,
					 .counted = fresh->instructions,
					 .system_calls = fresh->system_calls });
	audit->open.instructions += fresh->instructions;
	audit->open.exceptions += fresh->exceptions;
	audit->fresh = (struct audit_evidence){ 0 };
}

/* A client's trace and the cores' count of it may come in either order. */
static void leave_out_clients(struct audit *audit, uint64_t in_clients, struct retired *retired)
{
	uint64_t paid = min64(audit->owed + in_clients, retired->user);

	audit->in_clients += in_clients;
	audit->owed += in_clients - paid;
	retired->user -= paid;
}

static void judge(const struct audit *audit, struct totals *totals)
{
	uint64_t counted = audit->open.instructions + audit->in_clients, retired = audit->retired;
	uint64_t tolerance = audit->open.exceptions * SLACK_PER_EXCEPTION +
			     audit->open.instructions / SLACK_ONE_IN;

	if (retired > counted + tolerance)
		totals->loss[LOSS_UNCOUNTED_INSTRUCTIONS] += retired - counted;
	else if (counted > retired + tolerance)
		totals->loss[LOSS_SURPLUS_INSTRUCTIONS] += counted - retired;
}

void audit_take_coverage(struct audit *audit, const struct coverage *coverage,
			 struct totals *totals)
{
	if (coverage->known || coverage->unknown)
		audit->figures = coverage->known;
	audit_flush(audit, totals);
	coverage_add(&totals->coverage, coverage);
	leave_out_clients(audit, coverage->in_clients, &totals->coverage.retired);
	audit->retired += coverage->retired.user;
	audit->is_excused |=
		(coverage->shortfalls & SHORTFALL_SAMPLED) || !(audit->figures & FIGURE_AUDIT);
	if (!coverage->is_settled)
		return;
	if (audit->may_be_patched &&
	    (audit->is_excused || audit->retired != audit->open.instructions + audit->in_clients))
		totals->loss[LOSS_PATCHED_CODE]++;
	if (!audit->is_excused)
		judge(audit, totals);
	*audit = (struct audit){ .figures = audit->figures,
				 .owed = audit->owed,
				 .patchers = audit->patchers,
				 .may_be_patched = audit->may_be_patched && audit->patchers };
}

void audit_add_patcher(struct audit *audit, struct totals *totals)
{
	audit->patchers++;
	if (audit->figures & FIGURE_AUDIT)
		audit->may_be_patched = true;
	else
		totals->loss[LOSS_PATCHED_CODE]++;
}

void audit_remove_patcher(struct audit *audit)
{
	audit->patchers--;
}
