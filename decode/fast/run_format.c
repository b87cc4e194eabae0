#include "decode/fast/run_format.h"

#include <pthread.h>

struct shape shapes[SHAPE(SEGMENT_MAX_SIZE + 1, 0)];

static void describe_shapes(void)
{
	for (unsigned form = 0; form < ADDRESS_FORMS; form++) {
		const struct address_form *address = &address_forms[form];

		for (unsigned atoms = 1; atoms <= SEGMENT_MAX_ATOM_PACKETS; atoms++)
			shapes[SHAPE(address->size + atoms, form)] =
				(struct shape){ *address, UINT32_MAX >> (32 - 8 * atoms),
						address->is_address * (uint32_t)sizeof(uint64_t) };
	}
}

void shapes_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, describe_shapes);
}
