#include "decode/flow/last_call.h"

#include "decode/arch/aarch32.h"
#include "decode/arch/system_call.h"

enum { WORD = 4, HALFWORD = 2, SET_UP_BYTES = 8 * WORD };

/* For A64 and A32, both of whose `selected` functions return a negative number for none. */
static int32_t last_in_words(const struct flow *flow, int32_t (*selected)(uint32_t instruction))
{
	struct block block = flow_block(flow);
	uint64_t end = block.start + block.size, first = end - min64(block.size, SET_UP_BYTES);
	int32_t call = -1;

	for (uint64_t at = end; call < 0 && at >= first + WORD;) {
		size_t size = 0;

		at -= WORD;

		const uint8_t *code = images_code(flow->images, block.image, at, &size);

		if (size >= WORD)
			call = selected(load32(code));
	}
	return call;
}

int32_t flow_last_a64_call(const struct flow *flow)
{
	return last_in_words(flow, a64_selected_call);
}

static uint16_t halfword_at(const struct flow *flow, uint32_t image, uint64_t address)
{
	size_t size = 0;
	const uint8_t *code = images_code(flow->images, image, address, &size);

	return size >= HALFWORD ? load16(code) : 0;
}

static uint32_t wide_at(const struct flow *flow, uint32_t image, uint64_t address)
{
	return (uint32_t)halfword_at(flow, image, address) << 16 |
	       halfword_at(flow, image, address + HALFWORD);
}

/* Thumb code cannot be read backwards for sure, so in the caller only wide moves are looked for. */
static int32_t selected_by_caller(const struct flow *flow, uint32_t image)
{
	uint64_t call_site = flow->thumb_return - flow->bias - WORD;
	int32_t call = AARCH32_CALL_UNKNOWN;

	for (uint64_t back = WORD; call < 0 && back <= min64(SET_UP_BYTES, call_site);
	     back += HALFWORD)
		if (t32_size(halfword_at(flow, image, call_site - back)) == WORD)
			call = t32_selected_call(wide_at(flow, image, call_site - back));
	return call;
}

/* glibc's stub saves r7, sets it from ip, and makes the call. */
static int32_t last_in_thumb(const struct flow *flow, const struct block *block)
{
	enum { STUB_INSTRUCTIONS = 3 };
	int32_t call = AARCH32_CALL_UNKNOWN;

	for (uint64_t at = block->start; at < block->start + block->size;) {
		uint16_t first = halfword_at(flow, block->image, at);
		int32_t selected = t32_selected_call(
			t32_size(first) == WORD ? wide_at(flow, block->image, at) : first);

		call = selected < 0 ? call : selected;
		at += t32_size(first);
	}
	return call < 0 && block->instructions <= STUB_INSTRUCTIONS && flow->thumb_return
		       ? selected_by_caller(flow, block->image)
		       : call;
}

static enum file_call aarch32_file_call(int32_t call)
{
	switch (call) {
	case AARCH32_CALL_OPEN:
	case AARCH32_CALL_OPENAT:
		return FILE_CALL_OPEN;
	case AARCH32_CALL_MMAP2:
		return FILE_CALL_MAP;
	case AARCH32_CALL_CLOSE:
		return FILE_CALL_CLOSE;
	default:
		return FILE_CALL_NONE;
	}
}

bool flow_last_call_forks(const struct flow *flow)
{
	struct block block = flow_block(flow);
	int32_t call = block.is_thumb ? A64_CALL_UNKNOWN : flow_last_a64_call(flow);

	if (call != A64_CALL_UNKNOWN)
		return call == A64_CALL_CLONE || call == A64_CALL_CLONE3;
	call = block.is_thumb ? last_in_thumb(flow, &block)
			      : last_in_words(flow, a32_selected_call);
	return call == AARCH32_CALL_FORK || call == AARCH32_CALL_CLONE ||
	       call == AARCH32_CALL_VFORK || call == AARCH32_CALL_CLONE3;
}

enum file_call flow_last_file_call(const struct flow *flow)
{
	struct block block = flow_block(flow);

	if (block.is_thumb)
		return aarch32_file_call(last_in_thumb(flow, &block));
	switch (flow_last_a64_call(flow)) {
	case A64_CALL_OPENAT:
		return FILE_CALL_OPEN;
	case A64_CALL_MMAP:
		return FILE_CALL_MAP;
	case A64_CALL_CLOSE:
		return FILE_CALL_CLOSE;
	case A64_CALL_UNKNOWN:
		/* In A64, the words that select a call in A32 are not instructions. */
		return aarch32_file_call(last_in_words(flow, a32_selected_call));
	default:
		return FILE_CALL_NONE;
	}
}
