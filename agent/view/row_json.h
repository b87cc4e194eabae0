/* A profile's rows as JSON objects, the same in reports and in the stream's summaries. */
#ifndef AGENT_VIEW_ROW_JSON_H
#define AGENT_VIEW_ROW_JSON_H

#include "agent/output/json.h"
#include "agent/profile/profile.h"

/* The JSON name of each table's list. */
extern const char table_names[PROFILE_TABLES][12];

/* Writes the members of one row's object. Images and warnings have none. */
void row_json(struct json *json, const struct profile *profile, enum profile_table table,
	      const struct top_k_row *row);

/* Writes "image" and "function". */
void function_json(struct json *json, const struct profile *profile, uint64_t function);

/* Writes "instructions", and "cycles" if the profile has any. */
void cost_json(struct json *json, const struct profile *profile, struct cost cost);

/* Writes "complete", and "shortfalls" if there are any. */
void completeness_json(struct json *json, const struct totals *totals);

/* Writes "coverage", which is null if unknown. */
void coverage_json(struct json *json, const struct profile *profile);

/* Writes how a command ended, as an object; nothing if there was no command. */
void command_json(struct json *json, const char *name, struct command_end command);

/*
 * Writes "retired", "audited", "counted" and "system_calls". Those that are not known are null if
 * `has_nulls`, and are otherwise left out.
 */
void audit_json(struct json *json, const struct coverage *coverage, bool has_nulls);

/*
 * Writes "trace_bytes", "engines", "loss" with or without its zeros, the completeness and "bursts".
 */
void totals_json(struct json *json, const struct totals *totals, bool has_zeros);

/* Writes "folded": for each table that was full, its remainder and error bound. */
void folded_json(struct json *json, const struct profile *profile);

/* `share` and `share_error`. The latter is null if nothing says how a sampled run was sampled. */
void share_json(struct json *json, const struct profile *profile, struct share share);

/* `whole_stacks`. */
void whole_stacks_json(struct json *json, const struct profile *profile);

#endif
