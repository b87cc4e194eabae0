#include "decode/image/frame_rules.h"

#include <dlfcn.h>
#include <libelf.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/image/frame_entry.h"

/* Registers and operations by their numbers in DWARF. */
enum { X29 = 29, X30 = 30, SP = 31 };
enum { OP_PLUS_UCONST = 0x23, OP_BREGX = 0x92, OP_CALL_FRAME_CFA = 0x9c };

/* libdw's Dwarf_Op. Its interface is stated here so that a board's build needs none of libdw. */
struct operation {
	uint8_t code;
	uint64_t first, second, offset;
};

/* In the order of `symbols` below. */
struct libdw {
	void *(*open_table)(Elf *elf);
	int (*find_frame)(void *table, uint64_t address, void **frame);
	int (*frame_range)(void *frame, uint64_t *start, uint64_t *end, bool *is_signal);
	int (*frame_base)(void *frame, struct operation **operations, size_t *count);
	int (*frame_register)(void *frame, int number, struct operation room[3],
			      struct operation **operations, size_t *count);
	int (*close_table)(void *table);
};

static const char symbols[] = "dwarf_getcfi_elf\0dwarf_cfi_addrframe\0dwarf_frame_info\0"
			      "dwarf_frame_cfa\0dwarf_frame_register\0dwarf_cfi_end";

enum { LIBDW_FUNCTIONS = 6, KEPT_RULES = 1024, BYTES_FOR_EACH = 32 };

/* A rule holds for a range of addresses. */
struct kept_rule {
	uint64_t image_id, start;
	uint32_t size;
	bool is_known;
	struct frame_rule rule;
};

struct frame_rules {
	union {
		struct libdw libdw;
		void *pointers[LIBDW_FUNCTIONS];
	};
	bool is_loaded, has_tried;
	struct kept_rule kept[KEPT_RULES];
};

_Static_assert(sizeof(struct libdw) == LIBDW_FUNCTIONS * sizeof(void *), "each has its pointer");

/* The library stays loaded until the process ends. */
static void load(struct frame_rules *rules, const struct function_code *code)
{
	void *library = dlopen("libdw.so.1", RTLD_LAZY);
	const char *symbol = symbols;

	rules->has_tried = true;
	rules->is_loaded = library;
	for (size_t i = 0; rules->is_loaded && i < LIBDW_FUNCTIONS; symbol += strlen(symbol) + 1)
		rules->is_loaded = (rules->pointers[i++] = dlsym(library, symbol));
	if (!rules->is_loaded)
		diagnostics_warn(
			code->images->diagnostics, ERROR_OTHER,
			"%s has no frame pointers, so its callers stay unknown after a gap; "
			"install elfutils' libdw.so.1",
			code->images->slots[code->image].path);
}

static bool read_slot(const struct libdw *libdw, void *frame, int number, int32_t *slot)
{
	struct operation room[3], *operations;
	size_t count;

	if (libdw->frame_register(frame, number, room, &operations, &count))
		return false;
	*slot = count == 2   ? (int32_t)operations[1].first
		: operations ? SLOT_UNDEFINED
			     : SLOT_UNSAVED;
	return !count || (count == 2 && operations[0].code == OP_CALL_FRAME_CFA &&
			  operations[1].code == OP_PLUS_UCONST);
}

static void read_frame(const struct libdw *libdw, void *frame, struct kept_rule *kept)
{
	struct frame_rule *rule = &kept->rule;
	struct operation *base;
	uint64_t end;
	size_t count;

	if (libdw->frame_range(frame, NULL, &end, NULL) != X30 ||
	    libdw->frame_base(frame, &base, &count) || count != 1 || base->code != OP_BREGX)
		return;
	/* The row's start is not used: after DW_CFA_restore_state it may be an earlier row's. */
	kept->size = (uint32_t)(end - kept->start);
	rule->size = (int32_t)base->second;
	rule->is_from_frame_pointer = base->first == X29;
	kept->is_known = (base->first == SP || base->first == X29) &&
			 read_slot(libdw, frame, X30, &rule->link_slot) &&
			 read_slot(libdw, frame, X29, &rule->frame_pointer_slot);
}

static void work_out(struct frame_rules *rules, const struct function_code *code,
		     const struct image *image, struct kept_rule *kept)
{
	const struct libdw *libdw = &rules->libdw;
	struct frame_entry entry;
	size_t size = frame_entry_read(&entry, image->files, kept->start);
	void *frame = NULL;

	if (size && !rules->has_tried)
		load(rules, code);
	if (!size || !rules->is_loaded)
		return;

	Elf *elf = elf_memory((char *)&entry, size);
	void *table = libdw->open_table(elf);

	if (table && !libdw->find_frame(table, kept->start, &frame))
		read_frame(libdw, frame, kept);
	free(frame);
	libdw->close_table(table);
	elf_end(elf);
}

const struct frame_rule *frame_rules_find(struct frame_rules **rules,
					  const struct function_code *code, uint64_t address)
{
	const struct image *image = images_open(code->images, code->image);

	if (!image || (!*rules && !(*rules = calloc(1, sizeof(**rules)))))
		return NULL;

	struct kept_rule *kept =
		&(*rules)->kept[(address / BYTES_FOR_EACH + image->id) % KEPT_RULES];

	if (kept->image_id != image->id || address - kept->start >= kept->size) {
		*kept = (struct kept_rule){ image->id, address, .size = 1 };
		work_out(*rules, code, image, kept);
	}
	return kept->is_known ? &kept->rule : NULL;
}
