#include "decode/watch/incident_source.h"

struct named_function named_function_of(const struct functions *functions, uint32_t number)
{
	const struct function *function = function_at(functions, number);
	const struct image *image = &functions->images->slots[function->image];

	if (number < FUNCTION_FIRST_REAL)
		return (struct named_function){ .name = number ? "[...]" : "[unknown]",
						.image = "" };
	return (struct named_function){ functions->names + function->name, image->path,
					image->build_id, function->start };
}
