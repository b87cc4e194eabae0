/*
 * Where an A64 function has its caller's registers, by its entry in .eh_frame.
 *
 * elfutils' libdw works that out. It is loaded when the first rule is needed, and is shown one
 * entry at a time, so that a table's size costs no memory and no file is mapped.
 */
#ifndef DECODE_IMAGE_FRAME_RULES_H
#define DECODE_IMAGE_FRAME_RULES_H

#include "decode/image/frame_records.h"

/* In place of a slot: the register still has the caller's value, or there is no caller. */
enum { SLOT_UNSAVED = 0, SLOT_UNDEFINED = 1 };

struct frame_rule {
	int32_t size; /* from the base up to the caller's stack pointer */
	/* Where the caller's x30 and x29 are, from its stack pointer. */
	int32_t link_slot, frame_pointer_slot;
	bool is_from_frame_pointer; /* the base is x29, and not the stack pointer */
};

struct frame_rules;

/*
 * Returns the rule before the instruction at `address`, valid until the next call. Returns NULL if
 * the tables have none, or one that takes a DWARF expression, and with one warning if libdw is not
 * installed. `*rules` starts as NULL, and needs free().
 */
const struct frame_rule *frame_rules_find(struct frame_rules **rules,
					  const struct function_code *code, uint64_t address);

#endif
