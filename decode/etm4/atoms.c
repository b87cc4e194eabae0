#include "decode/etm4/atoms.h"

#define ATOMS(count, bits) (UINT32_C(1) << (count) | (bits))

/* Format 6: n + 3 atoms taken, then one more, which is `last`. */
#define RUN(n, last) ATOMS((n) + 4, ((UINT32_C(1) << ((n) + 3)) - 1) | (last) << ((n) + 3))
#define RUNS_7(n, last)                                                           \
	RUN(n, last), RUN((n) + 1, last), RUN((n) + 2, last), RUN((n) + 3, last), \
		RUN((n) + 4, last), RUN((n) + 5, last), RUN((n) + 6, last)
#define RUNS_21(last) RUNS_7(0, last), RUNS_7(7, last), RUNS_7(14, last)

/* clang-format off */
const uint32_t atom_patterns[256 - HEADER_ATOMS] = {
	/* c0 */ RUNS_21(1U),
	/* d5 */ ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),
	/* d8 */ ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
	/* dc */ ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),
	/* e0 */ RUNS_21(0U),
	/* f5 */ ATOMS(5, 0x1e),
	/* f6 */ ATOMS(1, 0), ATOMS(1, 1),
	/* f8 */ ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
	/* fc */ ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};
/* clang-format on */
