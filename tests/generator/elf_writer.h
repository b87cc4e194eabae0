/* Writes an assembled image as an ELF file: a 32-bit one if it starts with A32 or T32 code. */
#ifndef TESTS_GENERATOR_ELF_WRITER_H
#define TESTS_GENERATOR_ELF_WRITER_H

#include "tests/generator/image.h"

enum gen_elf_form {
	GEN_ELF_COMPLETE,
	GEN_ELF_STRIPPED,   /* code without a symbol table */
	GEN_ELF_DEBUG_ONLY, /* symbols without code, as from objcopy --only-keep-debug */
};

/* Writes the file `folder` + `name`, creating folders. `name` is image->path if NULL. */
void gen_elf_save(const struct gen_image *image, enum gen_elf_form form, const char *folder,
		  const char *name);

/* Writes FOLDER/.build-id/xx/yyyy + `suffix`: ".debug" in gdb's layout, "/elf" in perf's. */
void gen_elf_save_by_build_id(const struct gen_image *image, enum gen_elf_form form,
			      const char *folder, const char *suffix);

/* Builds a core file that holds the image's code at its address plus `bias`, like /proc/kcore. */
void gen_elf_core(struct gen_bytes *out, const struct gen_image *image, uint64_t bias);

/* The address of the GOT slot that PLT stub number `index` jumps through. */
uint64_t gen_elf_got_slot(const struct gen_image *image, size_t index);

#endif
