/* gen_assemble(). What an instruction does comes from its mnemonic, never from its bits. */
#include "tests/generator/elf_writer.h"
#include "tests/generator/image.h"

#include <stdlib.h>
#include <string.h>

/* Where a branch keeps its distance: `bits` bits from bit `shift`. */
struct opcode {
	const char *name;
	enum gen_isa isa;
	enum gen_kind kind;
	uint32_t word;
	unsigned size, bits, shift;
};

static const struct opcode opcodes[] = {
	{ "nop", GEN_A64, GEN_PLAIN, 0xd503201f, 4, 0, 0 },
	{ "paciasp", GEN_A64, GEN_PLAIN, 0xd503233f, 4, 0, 0 },
	{ "autiasp", GEN_A64, GEN_PLAIN, 0xd50323bf, 4, 0, 0 },
	{ "bti", GEN_A64, GEN_PLAIN, 0xd503245f, 4, 0, 0 },
	{ "dsb", GEN_A64, GEN_PLAIN, 0xd5033f9f, 4, 0, 0 },
	{ "frame", GEN_A64, GEN_PLAIN, 0x910003fd, 4, 0, 0 },
	{ "unframe", GEN_A64, GEN_PLAIN, 0xa8c17bfd, 4, 0, 0 },
	{ "outermost", GEN_A64, GEN_PLAIN, 0xd280001d, 4, 0, 0 },
	{ "b", GEN_A64, GEN_JUMP, 0x14000000, 4, 26, 0 },
	{ "bl", GEN_A64, GEN_CALL, 0x94000000, 4, 26, 0 },
	{ "b.eq", GEN_A64, GEN_CONDITIONAL, 0x54000000, 4, 19, 5 },
	{ "b.ne", GEN_A64, GEN_CONDITIONAL, 0x54000001, 4, 19, 5 },
	{ "b.lt", GEN_A64, GEN_CONDITIONAL, 0x5400000b, 4, 19, 5 },
	{ "bc.ne", GEN_A64, GEN_CONDITIONAL, 0x54000011, 4, 19, 5 },
	{ "cbz", GEN_A64, GEN_CONDITIONAL, 0xb4000000, 4, 19, 5 },
	{ "cbnz", GEN_A64, GEN_CONDITIONAL, 0x35000001, 4, 19, 5 },
	{ "tbz", GEN_A64, GEN_CONDITIONAL, 0x36180000, 4, 14, 5 },
	{ "tbnz", GEN_A64, GEN_CONDITIONAL, 0xb7f80002, 4, 14, 5 },
	{ "br", GEN_A64, GEN_INDIRECT_JUMP, 0xd61f0220, 4, 0, 0 },
	{ "braa", GEN_A64, GEN_INDIRECT_JUMP, 0xd71f0822, 4, 0, 0 },
	{ "brabz", GEN_A64, GEN_INDIRECT_JUMP, 0xd61f0c3f, 4, 0, 0 },
	{ "blr", GEN_A64, GEN_INDIRECT_CALL, 0xd63f0020, 4, 0, 0 },
	{ "blraa", GEN_A64, GEN_INDIRECT_CALL, 0xd73f0822, 4, 0, 0 },
	{ "blrabz", GEN_A64, GEN_INDIRECT_CALL, 0xd63f0c3f, 4, 0, 0 },
	{ "ret", GEN_A64, GEN_RETURN, 0xd65f03c0, 4, 0, 0 },
	{ "retaa", GEN_A64, GEN_RETURN, 0xd65f0bff, 4, 0, 0 },
	{ "retab", GEN_A64, GEN_RETURN, 0xd65f0fff, 4, 0, 0 },
	{ "eret", GEN_A64, GEN_EXCEPTION_RETURN, 0xd69f03e0, 4, 0, 0 },
	{ "eretaa", GEN_A64, GEN_EXCEPTION_RETURN, 0xd69f0bff, 4, 0, 0 },
	{ "svc", GEN_A64, GEN_SYSCALL, 0xd4000001, 4, 0, 0 },
	{ "isb", GEN_A64, GEN_BARRIER, 0xd5033fdf, 4, 0, 0 },
	{ "wfi", GEN_A64, GEN_WAIT, 0xd503207f, 4, 0, 0 },
	{ "wfe", GEN_A64, GEN_WAIT, 0xd503205f, 4, 0, 0 },

	{ "nop", GEN_A32, GEN_PLAIN, 0xe320f000, 4, 0, 0 },
	{ "b", GEN_A32, GEN_JUMP, 0xea000000, 4, 24, 0 },
	{ "b.ne", GEN_A32, GEN_CONDITIONAL, 0x1a000000, 4, 24, 0 },
	{ "bl", GEN_A32, GEN_CALL, 0xeb000000, 4, 24, 0 },
	{ "br", GEN_A32, GEN_INDIRECT_JUMP, 0xe12fff13, 4, 0, 0 },
	{ "blr", GEN_A32, GEN_INDIRECT_CALL, 0xe12fff33, 4, 0, 0 },
	{ "ret", GEN_A32, GEN_RETURN, 0xe12fff1e, 4, 0, 0 },
	{ "pop", GEN_A32, GEN_RETURN, 0xe8bd8010, 4, 0, 0 },
	{ "ldr.pc", GEN_A32, GEN_RETURN, 0xe49df004, 4, 0, 0 },
	{ "ldm.frame", GEN_A32, GEN_RETURN, 0xe89da800, 4, 0, 0 },
	{ "table", GEN_A32, GEN_INDIRECT_JUMP, 0xe79ff103, 4, 0, 0 },
	{ "eret", GEN_A32, GEN_EXCEPTION_RETURN, 0xe1b0f00e, 4, 0, 0 },
	{ "svc", GEN_A32, GEN_SYSCALL, 0xef000000, 4, 0, 0 },
	{ "isb", GEN_A32, GEN_BARRIER, 0xf57ff06f, 4, 0, 0 },
	{ "wfe", GEN_A32, GEN_WAIT, 0xe320f002, 4, 0, 0 },
	{ "dsb", GEN_A32, GEN_PLAIN, 0xf57ff04f, 4, 0, 0 },

	/* The first halfword of a wide instruction is the low one here. */
	{ "nop", GEN_T32, GEN_PLAIN, 0xbf00, 2, 0, 0 },
	{ "nop.w", GEN_T32, GEN_PLAIN, 0x8000f3af, 4, 0, 0 },
	{ "b", GEN_T32, GEN_JUMP, 0xe000, 2, 11, 0 },
	{ "b.ne", GEN_T32, GEN_CONDITIONAL, 0xd100, 2, 8, 0 },
	{ "bl", GEN_T32, GEN_CALL, 0xf800f000, 4, 11, 16 },
	{ "br", GEN_T32, GEN_INDIRECT_JUMP, 0x4718, 2, 0, 0 },
	{ "blr", GEN_T32, GEN_INDIRECT_CALL, 0x4798, 2, 0, 0 },
	{ "ret", GEN_T32, GEN_RETURN, 0x4770, 2, 0, 0 },
	{ "pop", GEN_T32, GEN_RETURN, 0xbd10, 2, 0, 0 },
	{ "ldr.pc", GEN_T32, GEN_RETURN, 0xfb04f85d, 4, 0, 0 },
	{ "ldm.frame", GEN_T32, GEN_RETURN, 0x8ff0e8bd, 4, 0, 0 },
	{ "table", GEN_T32, GEN_INDIRECT_JUMP, 0xf003e8df, 4, 0, 0 },
	{ "svc", GEN_T32, GEN_SYSCALL, 0xdf00, 2, 0, 0 },
	{ "isb", GEN_T32, GEN_BARRIER, 0x8f6ff3bf, 4, 0, 0 },
	{ "wfe", GEN_T32, GEN_WAIT, 0xbf20, 2, 0, 0 },
	{ "dsb", GEN_T32, GEN_PLAIN, 0x8f4ff3bf, 4, 0, 0 },
};

struct statement {
	const struct opcode *opcode;
	size_t offset;
	const char *label;
};

struct assembly {
	struct gen_image *image;
	enum gen_isa isa;
	struct statement *statements;
	size_t statement_count, stub_count;
};

static uint64_t here(const struct assembly *assembly)
{
	return assembly->image->address + assembly->image->code.size;
}

static void emit(struct assembly *assembly, const char *name, const char *label)
{
	for (size_t i = 0; i < GEN_LENGTH(opcodes); i++) {
		const struct opcode *opcode = &opcodes[i];

		if (opcode->isa != assembly->isa || strcmp(opcode->name, name) != 0)
			continue;
		if (!opcode->bits != !label)
			gen_die("%s takes %s", name, label ? "no operand" : "a label");
		*GEN_APPEND(assembly->statements, assembly->statement_count) =
			(struct statement){ opcode, assembly->image->code.size, label };
		gen_put_number(&assembly->image->code, opcode->word, opcode->size);
		return;
	}
	gen_die("unknown instruction %s", name);
}

static void emit_plain_word(struct assembly *assembly, uint64_t word)
{
	emit(assembly, assembly->isa == GEN_T32 ? "nop.w" : "nop", NULL);
	gen_patch_number(&assembly->image->code, assembly->image->code.size - 4, word, 4);
}

static void end_function(struct assembly *assembly)
{
	for (size_t i = assembly->image->symbol_count; i--;) {
		struct gen_symbol *symbol = &assembly->image->symbols[i];

		if (symbol->is_function) {
			if (!symbol->size)
				symbol->size = here(assembly) - symbol->address;
			return;
		}
	}
}

static void define(struct assembly *assembly, const char *name)
{
	bool is_function = name[0] != '.';

	if (gen_image_symbol(assembly->image, name))
		gen_die("%s is defined twice", name);
	if (is_function)
		end_function(assembly);
	gen_image_add_symbol(assembly->image, name, here(assembly), 0, is_function);
}

/* What a linker writes: adrp x16, ldr x17 and add x16 for the stub's GOT slot, then br x17. */
static void emit_stub(struct assembly *assembly, const char *name)
{
	uint64_t slot = gen_elf_got_slot(assembly->image, assembly->stub_count++);
	char *symbol = gen_format("%s@plt", name);

	if (!assembly->image->plt_address) {
		end_function(assembly);
		assembly->image->plt_address = here(assembly);
		for (int i = 0; i < GEN_PLT_HEADER_SIZE / 4; i++)
			emit(assembly, "nop", NULL);
	}
	define(assembly, symbol);
	free(symbol);

	uint64_t pages = slot / GEN_PAGE_SIZE - here(assembly) / GEN_PAGE_SIZE;

	emit_plain_word(assembly, 0x90000010 | (pages & 3) << 29 | pages >> 2 << 5);
	emit_plain_word(assembly, 0xf9400211 | slot % GEN_PAGE_SIZE / 8 << 10);
	emit_plain_word(assembly, 0x91000210 | slot % GEN_PAGE_SIZE << 10);
	emit(assembly, "br", NULL);
	assembly->image->plt_end = here(assembly);
}

static bool select_isa(struct assembly *assembly, const char *word)
{
	static const char *const names[] = { "a64", "a32", "t32" };

	for (enum gen_isa isa = GEN_A64; isa <= GEN_T32; isa++) {
		if (strcmp(word, names[isa]) != 0)
			continue;
		if (isa != GEN_T32 && here(assembly) % 4)
			emit(assembly, "nop", NULL);
		assembly->isa = isa;
		return true;
	}
	return false;
}

static void parse_statement(struct assembly *assembly, char *text)
{
	char *rest;
	char *word = strtok_r(text, " \t", &rest);

	for (; word && word[strlen(word) - 1] == ':'; word = strtok_r(NULL, " \t", &rest)) {
		word[strlen(word) - 1] = '\0';
		define(assembly, word);
	}
	if (!word || select_isa(assembly, word))
		return;

	const char *operand = strtok_r(NULL, " \t", &rest);

	if (operand && strtok_r(NULL, " \t", &rest))
		gen_die("a ';' is missing after %s %s", word, operand);
	if (operand && !strcmp(word, "plt"))
		emit_stub(assembly, operand);
	else if (operand && !strcmp(word, "select"))
		emit_plain_word(assembly, 0xd2800008 | strtoul(operand, NULL, 0) << 5);
	else if (operand && !strcmp(word, "word"))
		emit_plain_word(assembly, strtoul(operand, NULL, 0));
	else if (operand && !strncmp(word, "nop", 3))
		for (unsigned long count = strtoul(operand, NULL, 0); count; count--)
			emit(assembly, word, NULL);
	else
		emit(assembly, word, operand);
}

static uint64_t encode_branch(const struct opcode *opcode, uint64_t address, uint64_t target)
{
	static const unsigned pipeline[] = { [GEN_A64] = 0, [GEN_A32] = 8, [GEN_T32] = 4 };
	int64_t distance = (int64_t)(target - address - pipeline[opcode->isa]) /
			   (opcode->isa == GEN_T32 ? 2 : 4);
	int64_t reach = INT64_C(1) << (opcode->bits - 1);
	uint64_t word = opcode->word | (uint64_t)(distance & (2 * reach - 1)) << opcode->shift;

	if (distance < -reach || distance >= reach)
		gen_die("%s at %#llx cannot reach its label", opcode->name,
			(unsigned long long)address);
	/* T32's bl keeps the upper bits of its distance, here only a sign, in its first half. */
	if (opcode->isa == GEN_T32 && opcode->kind == GEN_CALL && distance < 0)
		word |= 0x7ff;
	return word;
}

/* A BL to the other instruction set becomes a BLX. Thumb's counts from a multiple of four. */
static uint64_t encode_interworking_call(const struct opcode *opcode, uint64_t address,
					 uint64_t target)
{
	if (opcode->kind != GEN_CALL)
		gen_die("%s cannot change the instruction set", opcode->name);
	if (opcode->isa == GEN_T32)
		return encode_branch(opcode, address - address % 4, target) & ~UINT64_C(0x10000000);
	return (encode_branch(opcode, address, target - target % 4) & 0xffffff) | 0xfa000000 |
	       (target % 4) << 23;
}

static void describe(struct gen_image *image, const struct statement *statement)
{
	struct gen_instruction *instruction = &image->instructions[statement->offset / 2];
	const struct opcode *opcode = statement->opcode;

	instruction->kind = opcode->kind;
	instruction->isa = opcode->isa;
	instruction->size = opcode->size;
}

static void resolve(struct gen_image *image, const struct statement *statement)
{
	struct gen_instruction *instruction = &image->instructions[statement->offset / 2];
	const struct opcode *opcode = statement->opcode;

	if (!statement->label)
		return;
	instruction->target = gen_image_address(image, statement->label);

	const struct gen_instruction *to = gen_image_instruction(image, instruction->target);
	bool interworks = to && to->isa != opcode->isa && opcode->isa != GEN_A64;

	gen_patch_number(&image->code, statement->offset,
			 (interworks ? encode_interworking_call : encode_branch)(
				 opcode, instruction->address, instruction->target),
			 opcode->size);
}

static void derive_build_id(struct gen_image *image)
{
	struct gen_random digits = { gen_hash(image->code.data, image->code.size) ^
				     gen_hash(image->path, strlen(image->path)) };

	for (size_t i = 0; i < GEN_BUILD_ID_SIZE; i++)
		image->build_id[i] = (uint8_t)gen_random_next(&digits);
	image->has_build_id = true;
}

struct gen_image *gen_assemble(const char *path, uint64_t address, const char *source)
{
	struct gen_image *image =
		gen_image_new(path, address, GEN_PAGE_SIZE + address % GEN_PAGE_SIZE);
	struct assembly assembly = { .image = image };
	char *text = gen_format("%s", source);
	char *rest;

	for (char *line = strtok_r(text, ";\n", &rest); line; line = strtok_r(NULL, ";\n", &rest))
		parse_statement(&assembly, line);
	end_function(&assembly);
	gen_image_index(image);
	for (size_t i = 0; i < assembly.statement_count; i++)
		describe(image, &assembly.statements[i]);
	for (size_t i = 0; i < assembly.statement_count; i++)
		resolve(image, &assembly.statements[i]);
	if (gen_image_symbol(image, "_start"))
		image->entry = gen_image_address(image, "_start");
	derive_build_id(image);
	free(assembly.statements);
	free(text);
	return image;
}
