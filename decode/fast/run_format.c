#include "decode/fast/run_format.h"

#include <pthread.h>

struct run_format run_formats[RUN_FORMAT(RUN_MAX_SIZE + 1, 0)];

static void describe_formats(void)
{
	for (unsigned form = 0; form < ADDRESS_FORMS; form++) {
		const struct address_form *address = &address_forms[form];

		for (unsigned atoms = 0; atoms <= RUN_MAX_ATOM_PACKETS; atoms++)
			run_formats[RUN_FORMAT(address->size + atoms, form)] = (struct run_format){
				*address, (uint32_t)((UINT64_C(1) << 8 * atoms) - 1),
				address->is_address * (uint32_t)sizeof(uint64_t)
			};
	}
}

void run_formats_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, describe_formats);
}
