/*
 * The names of ETMv4's and ETE's packet headers, packet fields and register fields.
 *
 * ETMv4 is defined in Arm IHI 0064, "Embedded Trace Macrocell Architecture Specification, ETMv4":
 * packets in chapter 6, registers in chapter 7. ETE is its successor for Armv9, defined in the Arm
 * Architecture Reference Manual (DDI 0487) and first published in its Armv9 supplement (DDI 0608).
 * The two share every encoding that is not marked below.
 *
 * The specifications call whatever moves execution on a "P0 element": an atom, an exception, a
 * source address or a Q element. A "P0 instruction" is one that gives an atom, such as a branch.
 */
#ifndef DECODE_MODEL_ETM4_PROTOCOL_H
#define DECODE_MODEL_ETM4_PROTOCOL_H

/*
 * A packet's first byte. A name with _LAST ends a range whose low bits are a field. An address is
 * IS0 (A64 or A32) unless the name says THUMB, which is the specification's IS1.
 */
enum etm4_header {
	HEADER_EXTENSION = 0x00, /* an enum etm4_extension follows */
	HEADER_TRACE_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_AND_CYCLES = 0x03,
	HEADER_TRACE_ON = 0x04,
	HEADER_FUNCTION_RETURN = 0x05, /* Armv8-M */
	HEADER_EXCEPTION = 0x06,
	HEADER_EXCEPTION_RETURN = 0x07,   /* ETMv4 */
	HEADER_INSTRUMENTATION = 0x09,    /* ETE */
	HEADER_TRANSACTION_START = 0x0a,  /* ETE */
	HEADER_TRANSACTION_COMMIT = 0x0b, /* ETE */

	HEADER_CYCLES_2 = 0x0c,
	HEADER_CYCLES_2_FULL_COMMIT = 0x0d,
	HEADER_CYCLES_1 = 0x0e,
	HEADER_CYCLES_1_UNKNOWN = 0x0f,
	HEADER_CYCLES_3 = 0x10,
	HEADER_CYCLES_3_LAST = 0x1f,

	HEADER_COMMIT = 0x2d,
	HEADER_CANCEL_1 = 0x2e,
	HEADER_CANCEL_1_AND_MISPREDICT = 0x2f,
	HEADER_MISPREDICT = 0x30,
	HEADER_CANCEL_2 = 0x34,
	HEADER_CANCEL_3 = 0x38,
	HEADER_CANCEL_3_LAST = 0x3f,

	HEADER_IGNORE = 0x70, /* from ETMv4.3; TRBE pads with it */
	HEADER_EVENT = 0x71,
	HEADER_EVENT_LAST = 0x7f,

	HEADER_SAME_CONTEXT = 0x80,
	HEADER_CONTEXT = 0x81,
	HEADER_ADDRESS_32_AND_CONTEXT = 0x82,
	HEADER_THUMB_32_AND_CONTEXT = 0x83,
	HEADER_ADDRESS_64_AND_CONTEXT = 0x85,
	HEADER_THUMB_64_AND_CONTEXT = 0x86,
	HEADER_TIMESTAMP_MARKER = 0x88, /* from ETMv4.6 */

	HEADER_ADDRESS_MATCH = 0x90, /* the low bits pick one of the last three addresses */
	HEADER_ADDRESS_MATCH_LAST = 0x92,
	HEADER_ADDRESS_SHORT = 0x95,
	HEADER_THUMB_SHORT = 0x96,
	HEADER_ADDRESS_32 = 0x9a,
	HEADER_THUMB_32 = 0x9b,
	HEADER_ADDRESS_64 = 0x9d,
	HEADER_THUMB_64 = 0x9e,

	HEADER_Q_MATCH = 0xa0,
	HEADER_Q_SHORT = 0xa5,
	HEADER_Q_THUMB_SHORT = 0xa6,
	HEADER_Q_32 = 0xaa,
	HEADER_Q_THUMB_32 = 0xab,
	HEADER_Q_COUNT_ONLY = 0xac, /* an address packet follows these two */
	HEADER_Q_BARE = 0xaf,

	HEADER_SOURCE_MATCH = 0xb0, /* ETE, as are all source addresses */
	HEADER_SOURCE_SHORT = 0xb4,
	HEADER_SOURCE_THUMB_SHORT = 0xb5,
	HEADER_SOURCE_32 = 0xb6,
	HEADER_SOURCE_THUMB_32 = 0xb7,
	HEADER_SOURCE_64 = 0xb8,
	HEADER_SOURCE_THUMB_64 = 0xb9,

	HEADER_ATOMS = 0xc0, /* and all above it: see decode/etm4/atoms.h */
	HEADER_ATOM_NOT_TAKEN = 0xf6,
	HEADER_ATOM_TAKEN = 0xf7,
};

enum etm4_extension { EXTENSION_SYNC = 0x00, EXTENSION_DISCARD = 0x03, EXTENSION_OVERFLOW = 0x05 };

/* An alignment synchronization packet is so many zeros, then SYNC_END. ETMv3 and PTM have fewer. */
enum { ETM4_SYNC_ZEROS = 11, ETM3_SYNC_ZEROS = 5, SYNC_END = 0x80 };

/* Set in each byte but the last of a field that has seven bits a byte. */
enum { FIELD_CONTINUES = 0x80 };

/* A Trace Info packet's sections, in order. Its first field has a bit for each that is present. */
enum trace_info_section {
	SECTION_INFO,
	SECTION_KEY,
	SECTION_SPECULATION,
	SECTION_CYCLE_THRESHOLD,
	SECTION_COMMIT_WINDOW,
	SECTIONS
};

/* The first byte of a context. */
enum {
	CONTEXT_LEVEL = 0x03,
	CONTEXT_AARCH64 = 0x10,
	CONTEXT_NONSECURE = 0x20,
	CONTEXT_HAS_VMID = 0x40,
	CONTEXT_HAS_CONTEXT_ID = 0x80,
};

/* The second byte of an exception packet. Exactly one of the first two is set. */
enum {
	EXCEPTION_AFTER_CODE = 0x01, /* instructions may have run up to its address */
	EXCEPTION_AT_TARGET = 0x40,  /* its address is also the last branch's target */
	EXCEPTION_TYPE_SHIFT = 1,
	EXCEPTION_TYPE_MASK = 0x1f,
};

/* Some of its types, on A-profile and R-profile cores. */
enum {
	EXCEPTION_TYPE_RESET = 0x00,
	EXCEPTION_TYPE_CALL = 0x02, /* SVC, HVC or SMC */
	EXCEPTION_TYPE_IRQ = 0x0e,
	EXCEPTION_TYPE_FIQ = 0x0f,
	EXCEPTION_TYPE_TRANSACTION_FAILED = 0x18,
};

/* The return address of an M-profile exception that was chained to the one before. */
#define TAIL_CHAIN_ADDRESS 0xfffffffe

/* Fields of the ID registers: the number of the TRCIDR, then its highest and lowest bit. */
#define TRCIDR0_RETSTACK 0, 9, 9
#define TRCIDR0_QSUPP 0, 16, 15
#define TRCIDR0_COMMOPT 0, 29, 29   /* cycle counts carry no commits */
#define TRCIDR0_COMMTRANS 0, 30, 30 /* a transaction's start is no P0 element */
#define TRCIDR1_VERSION 1, 11, 4    /* major and minor, a hex digit each */
#define TRCIDR1_MAJOR 1, 11, 8
#define TRCIDR1_MINOR 1, 7, 4
#define TRCIDR2_CIDSIZE 2, 9, 5 /* in bytes, as is the next */
#define TRCIDR2_VMIDSIZE 2, 14, 10
#define TRCIDR2_CCSIZE 2, 28, 25  /* bits in the cycle counter, less 12 */
#define TRCIDR2_WFXMODE 2, 31, 31 /* WFI and WFE are P0 instructions */
#define TRCIDR4_NUMACPAIRS 4, 3, 0
#define TRCIDR8_MAXSPEC 8, 31, 0 /* how many P0 elements may be uncommitted */

/* Values of TRCIDR1_VERSION. ETE reads as all ones. */
enum { ETM4_3 = 0x43, ETM4_5 = 0x45, ETM4_6 = 0x46 };

/* TRCCONFIGR */
enum {
	CONFIG_LOADS_AND_STORES = 3 << 1,
	CONFIG_CYCLE_COUNTS = 1 << 4,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7,
	CONFIG_CONDITIONALS = 7 << 8,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
	CONFIG_Q_ELEMENTS = 3 << 13,
	CONFIG_VMID_IS_CONTEXT = 1 << 15,
	CONFIG_DATA = 3 << 16,
};

#endif
