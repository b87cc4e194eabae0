/* Code with its symbols, and what each instruction does to the flow. Addresses are the file's. */
#ifndef TESTS_GENERATOR_IMAGE_H
#define TESTS_GENERATOR_IMAGE_H

#include "tests/generator/base.h"

#define GEN_BUILD_ID_SIZE 20
#define GEN_PLT_HEADER_SIZE 32
#define GEN_SYMBOL_BUCKETS 4096

enum gen_isa { GEN_A64, GEN_A32, GEN_T32 };

enum gen_kind {
	GEN_PLAIN,
	GEN_JUMP,
	GEN_CONDITIONAL,
	GEN_CALL,
	GEN_INDIRECT_JUMP,
	GEN_INDIRECT_CALL,
	GEN_RETURN,
	GEN_EXCEPTION_RETURN,
	GEN_SYSCALL,
	GEN_BARRIER,
	GEN_WAIT,
};

struct gen_symbol {
	char *name;
	uint64_t address, size;
	bool is_function; /* otherwise a label, which ELF files leave out */
	uint32_t earlier; /* in its bucket, counting from 1 */
};

struct gen_instruction {
	const struct gen_image *image;
	const struct gen_symbol *function; /* NULL outside any */
	uint64_t address;
	uint64_t target; /* of a direct branch */
	enum gen_kind kind;
	enum gen_isa isa;
	unsigned size;
};

struct gen_image {
	char *path; /* on the board */
	uint64_t address, file_offset;
	struct gen_bytes code;
	struct gen_instruction *instructions; /* a slot for every two bytes of code */
	struct gen_symbol *symbols;
	size_t symbol_count;
	uint32_t buckets[GEN_SYMBOL_BUCKETS]; /* the latest symbol with each hash */
	uint64_t entry;                       /* of the program: `_start` if assembled; or 0 */
	uint64_t plt_address, plt_end;        /* 0 without a .plt */
	uint8_t build_id[GEN_BUILD_ID_SIZE];

	/* For the test to change, before the image runs. */
	bool has_build_id;
	bool unreadable; /* the decoder will not have it, so the truth leaves it out */
};

/*
 * Assembles statements, separated by ';' or new lines, at `address`:
 *
 *   name:  .name:         a function; a label. Either may precede a statement
 *   nop [COUNT]           plain instructions; also paciasp, autiasp, bti, dsb (T32: nop.w)
 *   frame, unframe        plain too: they set x29 to a frame record, and pop the record
 *   outermost             likewise; it clears x29
 *   b, bl LABEL           direct branches; conditional: b.eq, b.ne, b.lt, bc.ne, cbz, cbnz,
 *                         tbz, tbnz
 *   br, blr, ret, eret    indirect ones; also braa, brabz, blraa, blrabz, retaa, retab, eretaa
 *   svc, isb, wfi, wfe
 *   word NUMBER           plain: four bytes, the lowest first
 *   select NUMBER         plain: moves the number of a system call into x8
 *   plt NAME              a PLT stub, the function NAME@plt. Stubs come last
 *   a64, a32, t32         the instruction set from here on. The last two have nop, b, b.ne, bl,
 *                         br, blr, ret, svc, isb, wfe and dsb; the returns pop, ldr.pc and
 * ldm.frame; and the jump table. A32 has eret. A bl may lead from one to the other
 *
 * The build ID is a hash of the path and the code.
 */
struct gen_image *gen_assemble(const char *path, uint64_t address, const char *source);

/* Reads the first executable segment and the functions of a real A64 ELF file. */
struct gen_image *gen_image_read(const char *file, const char *path);

/* Accepts NULL. An image that a machine has mapped is freed by that machine. */
void gen_image_free(struct gen_image *image);

/* NULL if there is none. */
const struct gen_symbol *gen_image_symbol(const struct gen_image *image, const char *name);
const struct gen_instruction *gen_image_instruction(const struct gen_image *image,
						    uint64_t address);

/* Whether the address is in the .plt. */
bool gen_image_is_stub(const struct gen_image *image, uint64_t address);

/* The address of a function or label that must exist. */
uint64_t gen_image_address(const struct gen_image *image, const char *name);

/* Writes the build ID as hex digits into `text`, and returns it. */
char *gen_image_build_id(const struct gen_image *image, char text[2 * GEN_BUILD_ID_SIZE + 1]);

/* For the two builders: add symbols and code, index them, then describe each instruction. */
struct gen_image *gen_image_new(const char *path, uint64_t address, uint64_t file_offset);
void gen_image_add_symbol(struct gen_image *image, const char *name, uint64_t address,
			  uint64_t size, bool is_function);
void gen_image_index(struct gen_image *image);

#endif
