#include "agent/view/label.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const away_names[AWAY_KINDS] = {
	[AWAY_NOT] = "running", [AWAY_SYSTEM_CALL] = "system call", [AWAY_INTERRUPT] = "interrupt",
	[AWAY_FAULT] = "fault", [AWAY_PREEMPTED] = "preempted",
};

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

int places_for_error(double error)
{
	return error >= 0.03 ? 0 : error >= 0.003 ? 1 : 2;
}

const char *error_label(char text[GROUPED_SIZE], double error)
{
	static const double half_steps[] = { 0.499, 0.0499, 0.00499 };
	int places = places_for_error(error);

	snprintf(text, GROUPED_SIZE, "+-%.*f", places, 100 * error + half_steps[places]);
	return text;
}

const char *share_label(char text[GROUPED_SIZE], const struct profile *profile, struct share share)
{
	char error[GROUPED_SIZE];

	snprintf(text, GROUPED_SIZE, profile_is_sampled(profile) ? "%6.*f%%%7.7s" : "%6.*f%%",
		 places_for_error(share.error), 100 * share.value, error_label(error, share.error));
	return text;
}

const char *error_heading(const struct profile *profile)
{
	return profile_is_sampled(profile) ? "  Error" : "";
}

const char *duration_label(char text[GROUPED_SIZE], uint64_t ns)
{
	static const char units[][4] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1000;
	snprintf(text, GROUPED_SIZE, "%.*f %s",
		 !unit || value >= 100 ? 0
		 : value >= 10         ? 1
				       : 2,
		 value, units[unit]);
	return text;
}

const char *metric_heading(enum metric metric)
{
	return metric == METRIC_CYCLES ? "Cycles" : "Instructions";
}

const char *function_label(char text[LABEL_SIZE], const struct profile *profile, uint64_t id)
{
	const struct function_info *function = profile_function(profile, id);

	snprintf(text, LABEL_SIZE, "%s%s%s",
		 function->is_unnamed ? basename(profile_image(profile, function->image)->path)
				      : "",
		 function->is_unnamed ? "+" : "", function->name);
	return text;
}

const char *owner_label(char text[LABEL_SIZE], const struct profile *profile, struct owner owner)
{
	if (owner.pid == OWNER_ANY)
		snprintf(text, LABEL_SIZE, "%" PRId32, owner.cpu);
	else
		snprintf(text, LABEL_SIZE, "%" PRId32 " %s",
			 owner.tid == OWNER_ANY ? owner.pid : owner.tid,
			 profile_comm(profile, owner.pid, owner.tid));
	return text;
}

const char *path_label(char text[LABEL_SIZE], const struct profile *profile,
		       const struct top_k_row *path)
{
	const struct path_key *key = path_key_of(path);
	const struct span *end = key->blocks + path_length(path);
	uint64_t base = profile_function(profile, key->function)->start;
	size_t used = 0;

	for (const struct span *first = key->blocks, *last; first < end && used < LABEL_SIZE;
	     first = last + 1) {
		for (last = first; last + 1 < end && last[1].start == last->end;)
			last++;
		used += (size_t)snprintf(text + used, LABEL_SIZE - used,
					 "%s+0x%" PRIx64 "..0x%" PRIx64, used ? " > " : "",
					 first->start - base, last->end - base);
	}
	return text;
}
