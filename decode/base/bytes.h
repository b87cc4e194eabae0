/* Small helpers for arrays and for unaligned little-endian data. */
#ifndef DECODE_BASE_BYTES_H
#define DECODE_BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "coretap runs on little-endian machines only"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For a function that seldom runs, in a file that is built for speed. It is built for size. */
#define COLD __attribute__((cold))
#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* These three read from any address, aligned or not. */
static inline uint16_t load16(const void *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint32_t load32(const void *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint64_t load64(const void *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/* Writes to any address, aligned or not. */
static inline void store64(void *at, uint64_t value)
{
	memcpy(at, &value, sizeof(value));
}

/* The lesser of the two. */
static inline uint64_t min64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* The greater of the two. */
static inline uint64_t max64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* `wanted`, or `limit` if that is less, so that the result fits a size_t. */
static inline size_t min_size(size_t limit, uint64_t wanted)
{
	return wanted < limit ? (size_t)wanted : limit;
}

/* About `amount * part / whole`, or UINT64_MAX if that is more. It is 0 if `whole` is. */
static inline uint64_t scale64(uint64_t amount, uint64_t part, uint64_t whole)
{
	double scaled = amount && whole ? (double)amount * (double)part / (double)whole : 0;

	return scaled < 0x1p64 ? (uint64_t)scaled : UINT64_MAX;
}

/* -1, 0 or 1, for qsort. */
static inline int compare64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Bits `low` to `high` of a register, both included. */
static inline uint32_t bits_of(uint64_t value, unsigned high, unsigned low)
{
	return (uint32_t)((value >> low) & ((UINT64_C(2) << (high - low)) - 1));
}

/* Folds one word into a running hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

/* Folds bytes into a running hash. It is quick, and no defence against chosen input. */
static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t tail = 0;

	for (; size >= 8; size -= 8, at += 8)
		hash = hash_mix(hash, load64(at));
	for (size_t i = 0; i < size; i++)
		tail = tail << 8 | at[i];
	return hash_mix(hash, tail << 3 | size);
}

#endif
