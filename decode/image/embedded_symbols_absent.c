/* The stand-in for a build without the host tools, which leaves MiniDebugInfo to the host. */
#include "decode/image/embedded_symbols.h"

int embedded_symbols_open(struct open_elf file, struct elf_file *names, struct error *error)
{
	(void)file;
	(void)names;
	(void)error;
	return -1;
}
