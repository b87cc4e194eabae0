#include "agent/session/footprint.h"

#include <link.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/bytes.h"

void footprint_prepare(void)
{
	/* Only glibc has the setting. Its calloc() clears what it takes from the heap. */
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 32 * KIB);
#endif
}

static void *address_in(const struct dl_phdr_info *library, uintptr_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers. */
	return (void *)(library->dlpi_addr + address);
}

/* The loader has changed such a library's code, so its file no longer holds that. */
static bool has_text_relocations(const struct dl_phdr_info *library)
{
	for (size_t i = 0; i < library->dlpi_phnum; i++) {
		if (library->dlpi_phdr[i].p_type != PT_DYNAMIC)
			continue;
		for (const ElfW(Dyn) *at = address_in(library, library->dlpi_phdr[i].p_vaddr);
		     at->d_tag != DT_NULL; at++)
			if (at->d_tag == DT_TEXTREL ||
			    (at->d_tag == DT_FLAGS && (at->d_un.d_val & DF_TEXTREL)))
				return true;
	}
	return false;
}

static int trim_library(struct dl_phdr_info *library, size_t size, void *context)
{
	uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
	bool *is_program = context;

	(void)size;
	/* The program comes first, and the vDSO has no file. */
	if (*is_program || !strchr(library->dlpi_name, '/') || has_text_relocations(library)) {
		*is_program = false;
		return 0;
	}
	for (size_t i = 0; i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		uintptr_t start = (segment->p_vaddr + page - 1) / page * page;
		uintptr_t end = (segment->p_vaddr + segment->p_filesz) / page * page;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
			madvise(address_in(library, start), end - start, MADV_DONTNEED);
	}
	return 0;
}

void footprint_trim(void)
{
	dl_iterate_phdr(trim_library, &(bool){ true });
}
