#include "decode/count/owners.h"

#include "decode/base/bytes.h"

static void emit_owner(const struct owners *owners, struct owner_count *sum)
{
	struct row row = { .type = ROW_OWNER,
			   .owner = { sum->pid, sum->cpu, sum->comm, sum->instructions } };

	if (sum->instructions)
		owners->consumer->put(owners->consumer, &row);
	sum->instructions = 0;
}

void owners_add(struct owners *owners, const struct owner_count *count)
{
	uint64_t hash = hash_mix((uint32_t)count->pid, (uint64_t)count->cpu << 32);
	struct owner_count *sum = &owners->cached[hash % OWNERS_CACHED];

	if (sum->pid != count->pid || sum->cpu != count->cpu)
		emit_owner(owners, sum);

	uint64_t before = sum->instructions;

	*sum = *count;
	sum->instructions += before;
}

void owners_flush(struct owners *owners)
{
	for (size_t i = 0; i < OWNERS_CACHED; i++)
		emit_owner(owners, &owners->cached[i]);
}
