#include "agent/view/sample_json.h"

static void place_json(struct json *json, const char *image, const char *address,
		       const struct sample *sample, const struct code_location *place)
{
	json_string(json, image, place_image(sample, place));
	json_address(json, address, place->address);
}

static void function_json(struct json *json, const struct sample *sample,
			  const struct code_location *place, struct name_cache *names)
{
	uint64_t offset;

	place_json(json, "image", "ip", sample, place);
	json_string(json, "function", name_cache_find(names, sample->images, place, &offset));
}

static void stacks_json(struct json *json, const struct sample *sample, struct name_cache *names)
{
	if (sample->branch_count) {
		json_open(json, "last_branches", '[');
		for (uint32_t i = 0; i < sample->branch_count; i++) {
			json_open(json, NULL, '{');
			place_json(json, "from_image", "from", sample, &sample->branches[i].from);
			place_json(json, "to_image", "to", sample, &sample->branches[i].to);
			json_close(json, '}');
		}
		json_close(json, ']');
	}
	if (sample->caller_count) {
		json_open(json, "callers", '[');
		for (uint32_t i = 0; i < sample->caller_count; i++) {
			json_open(json, NULL, '{');
			function_json(json, sample, &sample->callers[i], names);
			json_close(json, '}');
		}
		json_close(json, ']');
	}
}

void sample_json(struct json *json, const struct sample *sample, uint64_t time_ns,
		 struct name_cache *names)
{
	json_string(json, "event", sample->is_branch ? "branches" : "instructions");
	json_signed(json, "cpu", sample->cpu);
	json_signed(json, "pid", sample->pid);
	json_signed(json, "tid", sample->tid);
	json_string(json, "comm", sample->comm);
	if (time_ns)
		json_number(json, "time_ns", time_ns);
	else
		json_string(json, "time_ns", NULL);
	json_number(json, "period", sample->period);
	function_json(json, sample, &sample->at, names);
	if (sample->flags) {
		json_open(json, "flags", '[');
		for (unsigned bit = 0; bit < SAMPLE_FLAG_COUNT; bit++)
			if (sample->flags >> bit & 1)
				json_string(json, NULL, sample_flag_names[bit]);
		json_close(json, ']');
	}
	if (sample->target.image)
		place_json(json, "target_image", "target", sample, &sample->target);
	else if (sample->target.pc)
		json_address(json, "target", sample->target.pc);
	stacks_json(json, sample, names);
}
