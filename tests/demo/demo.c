/* The program behind `make demo`: a few classic jobs. It has no libc, so its binary is small. */
#define SEPARATE __attribute__((noipa))

enum { VALUES = 600, PRIME_LIMIT = 4000, ROUNDS = 4 };

typedef int order_fn(unsigned a, unsigned b);

_Noreturn void demo_start(void);

static unsigned values[VALUES];
static unsigned char is_composite[PRIME_LIMIT];

static SEPARATE unsigned next_random(unsigned state)
{
	state ^= state << 13;
	state ^= state >> 17;
	return state ^ state << 5;
}

static SEPARATE void fill_values(unsigned seed)
{
	for (int i = 0; i < VALUES; i++)
		values[i] = seed = next_random(seed);
}

static SEPARATE int is_less(unsigned a, unsigned b)
{
	return a < b;
}

static SEPARATE int partition(unsigned *items, int count, order_fn *before)
{
	unsigned pivot = items[count - 1];
	int split = 0;

	for (int i = 0; i < count - 1; i++) {
		unsigned item = items[i];

		if (before(item, pivot)) {
			items[i] = items[split];
			items[split++] = item;
		}
	}
	items[count - 1] = items[split];
	items[split] = pivot;
	return split;
}

static SEPARATE void quicksort(unsigned *items, int count, order_fn *before)
{
	if (count < 2)
		return;

	int split = partition(items, count, before);

	quicksort(items, split, before);
	quicksort(items + split + 1, count - split - 1, before);
}

static SEPARATE unsigned checksum(const unsigned *items, int count)
{
	unsigned crc = ~0U;

	for (int i = 0; i < count; i++) {
		crc ^= items[i];
		for (int bit = 0; bit < 32; bit++)
			crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
	}
	return ~crc;
}

static SEPARATE unsigned count_primes(void)
{
	unsigned count = 0;

	for (int n = 2; n < PRIME_LIMIT; n++) {
		if (is_composite[n])
			continue;
		count++;
		for (int multiple = 2 * n; multiple < PRIME_LIMIT; multiple += n)
			is_composite[multiple] = 1;
	}
	return count;
}

static SEPARATE unsigned fibonacci(unsigned n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static SEPARATE unsigned run_round(unsigned seed)
{
	fill_values(seed);
	quicksort(values, VALUES, is_less);
	return checksum(values, VALUES) + count_primes() + fibonacci(15);
}

void demo_start(void)
{
	unsigned seed = 1;

	for (int round = 0; round < ROUNDS; round++)
		seed = run_round(seed);
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0"); /* exit(0) */
	__builtin_unreachable();
}
