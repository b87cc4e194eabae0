#include "decode/etm4/address.h"

const struct address_form address_forms[ADDRESS_FORMS] = {
	[FORM_SAME_0] = { UINT64_MAX, 0, 0, 0, 1, 1 },
	[FORM_SAME_1] = { UINT64_MAX, 0, 0, -1, 1, 1 },
	[FORM_SAME_2] = { UINT64_MAX, 0, 0, -2, 1, 1 },
	[FORM_9] = { ~UINT64_C(0x7f), 0x7f, 0, 0, 1, 2 },
	[FORM_17] = { ~UINT64_C(0x17f7f), 0xff7f, 0x8000, 0, 1, 3 },
	[FORM_32] = { ~UINT64_C(0xffff7f7f), 0xffff7f7f, 0, 0, 1, 5 },
	[FORM_64] = { PACKED_ZERO, ~UINT64_C(0x8080), 0, 0, 1, 9 },
};
