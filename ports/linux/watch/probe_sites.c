#include "ports/linux/watch/probe_sites.h"

#include <stdlib.h>

#include "decode/arch/a64.h"
#include "decode/base/file.h"
#include "decode/image/code_sweep.h"

enum { MAX_PARTS = 8, LARGEST_PART = 1 << 20 };

/* The function, its cold parts, and those that it leaves for by tail calls. */
struct survey {
	struct probe_sites *sites;
	struct symbols *symbols;
	struct open_elf file;
	struct symbol_match parts[MAX_PARTS];
	unsigned part_count;
	uint64_t entry; /* the address of that site */
	bool is_unfit;
};

static void add_site(struct survey *survey, uint64_t offset, enum site_kind kind)
{
	struct probe_sites *sites = survey->sites;

	survey->is_unfit |= sites->count == MAX_SITES;
	if (survey->is_unfit)
		return;
	sites->all[sites->count].offset = offset;
	sites->all[sites->count++].kind = kind;
}

/* Returns false if what is there cannot be followed. */
static bool add_part(struct survey *survey, uint64_t address)
{
	struct symbol_match part = code_sweep_find(survey->symbols, survey->file, address);

	for (unsigned i = 0; i < survey->part_count; i++)
		if (survey->parts[i].start == part.start)
			return true;
	if (!part.symbol || part.symbol->origin == SYMBOL_PLT ||
	    part.end - part.start > LARGEST_PART || survey->part_count == MAX_PARTS)
		return false;
	survey->parts[survey->part_count++] = part;
	return true;
}

/* GCC makes such a call through x16 or x17. Others restore the frame record just before it. */
static bool is_tail_call(const uint32_t *code, size_t at)
{
	enum { LOOKED_BACK = 4 };
	const uint32_t load_of_record = 0xa8407bfd, its_mask = 0xfe407fff;

	for (size_t i = at - min_size(at, LOOKED_BACK); i < at; i++)
		if ((code[i] & its_mask) == load_of_record)
			return true;
	return bits_of(code[at], 9, 6) == 16 / 2;
}

static void survey_code(struct survey *survey, uint64_t start, uint64_t offset,
			const uint32_t *code, size_t count)
{
	for (size_t i = 0; i < count; i++, offset += A64_SIZE) {
		struct a64_branch branch = a64_classify(code[i], false);
		uint64_t address = start + i * A64_SIZE;
		uint64_t target = address + (uint64_t)(int64_t)branch.offset;

		if (!survey->entry && (a64_is_adrp(code[i]) || branch.kind > BRANCH_BARRIER)) {
			survey->entry = address;
			survey->is_unfit |= branch.kind == BRANCH_RETURN;
			add_site(survey, offset, SITE_ENTRY);
		}
		/* A loop that has the entry's site in it would look like many calls. */
		survey->is_unfit |= branch.kind == BRANCH_JUMP && target >= survey->parts->start &&
				    target <= survey->entry;
		if (branch.kind == BRANCH_RETURN)
			add_site(survey, offset,
				 start == survey->parts->start ? SITE_RETURN : SITE_TAIL_RETURN);
		else if (branch.kind == BRANCH_JUMP
				 ? !add_part(survey, target) && !branch.is_conditional
				 : branch.kind == BRANCH_INDIRECT_JUMP && is_tail_call(code, i))
			add_site(survey, offset, SITE_ESCAPE);
	}
}

bool probe_sites_find(struct probe_sites *sites, struct open_elf file, struct symbols *symbols,
		      uint64_t start)
{
	struct survey survey = { .sites = sites, .symbols = symbols, .file = file };

	sites->count = 0;
	if (!file.elf->is_64bit || !add_part(&survey, start) || survey.parts->start != start)
		return false;
	for (unsigned i = 0; i < survey.part_count && !survey.is_unfit; i++) {
		struct symbol_match part = survey.parts[i];
		size_t size = (size_t)(part.end - part.start);
		uint32_t *code = malloc(size);
		uint64_t offset;

		survey.is_unfit = !code || !elf_code_offset(file.elf, part.start, &offset);
		if (!survey.is_unfit)
			survey_code(&survey, part.start, offset, code,
				    file_read_at(file.fd, code, size, offset) / A64_SIZE);
		free(code);
	}
	return survey.entry && !survey.is_unfit;
}
