extern volatile int sink;

static inline __attribute__((always_inline)) void stir(int by)
{
	sink += by; /* stirs */
}

/* In C++, each file that uses it has a copy, of which the linker keeps one. */
inline __attribute__((noinline)) void shared_tally(void)
{
	sink++; /* tallies */
}
