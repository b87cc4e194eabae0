#include "decode/engine/layout.h"

#include "decode/base/bytes.h"

/* Signed, because SSE2 compares nothing else. A comparison gives -1 for true. */
typedef int8_t vector __attribute__((vector_size(16)));

static inline vector load(const void *at)
{
	vector bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

static inline vector is_header(vector bytes, uint8_t header)
{
	return bytes == (int8_t)header;
}

static inline vector is_atom(vector bytes)
{
	return is_header(bytes & (int8_t)0xc0, 0xc0);
}

/* How many atom packets start at each byte, up to four. */
static inline vector count_atoms(const uint8_t *at)
{
	vector one = is_atom(load(at)), two = one & is_atom(load(at + 1));
	vector three = two & is_atom(load(at + 2)), four = three & is_atom(load(at + 3));

	return -(one + two + three + four);
}

static inline vector measure(const uint8_t *at, const int8_t *atoms)
{
	vector bytes = load(at);
	vector is_same = (bytes >= (int8_t)0x90) & (bytes <= (int8_t)0x92);
	vector is_short = is_header(bytes, 0x95), is_extended = is_short & (load(at + 1) < 0);

	return load(atoms) | (is_same & (load(atoms + 1) + 1)) |
	       ((is_short ^ is_extended) & (load(atoms + 2) + 2)) |
	       (is_extended & (load(atoms + 3) + 3)) |
	       (is_header(bytes, 0x9a) & (load(atoms + 5) + 5)) |
	       (is_header(bytes, 0x9d) & (load(atoms + 9) + 9));
}

void layout_measure(struct layout *layout, const uint8_t *start, const uint8_t *end)
{
	size_t size = min_size(LAYOUT_BYTES, (size_t)(end - start));
	int8_t atoms[LAYOUT_BYTES + sizeof(vector)];

	layout->start = start;
	layout->end = start + size;
	for (size_t at = 0; at < size + sizeof(vector); at += sizeof(vector)) {
		vector counts = count_atoms(start + at);

		memcpy(atoms + at, &counts, sizeof(counts));
	}
	for (size_t at = 0; at < size; at += sizeof(vector)) {
		vector sizes = measure(start + at, atoms + at);

		memcpy(layout->sizes + at, &sizes, sizeof(sizes));
	}
}
