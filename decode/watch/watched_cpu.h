/* What decode/watch keeps for each CPU. */
#ifndef DECODE_WATCH_WATCHED_CPU_H
#define DECODE_WATCH_WATCHED_CPU_H

#include "decode/count/tally.h"
#include "decode/stack/state.h"

enum { RECENT_PATHS = 128 };

enum path_progress { PATH_BEGUN, PATH_ENDED, PATH_ENDED_TAKEN };

/* The last block paths that a CPU has run, in a ring. Stacks know nothing of branches. */
struct recent_paths {
	struct recent_path {
		uint32_t node; /* the path's last so far */
		enum path_progress progress;
	} paths[RECENT_PATHS];
	uint64_t count;
};

/* Adds a path in place of the oldest. */
static inline void recent_paths_add(struct recent_paths *recent, struct recent_path path)
{
	recent->paths[recent->count++ % RECENT_PATHS] = path;
}

/* Adds the paths among `size` words of tallies (decode/count/tally.h). */
static inline void recent_paths_add_tallies(struct recent_paths *recent, const uint32_t *tallies,
					    size_t size)
{
	for (size_t i = 0; i < size; i++) {
		enum tally_kind kind = tally_kind_of(tallies[i]);
		struct recent_path path = { tally_node(tallies[i]),
					    kind == TALLY_PATH ? PATH_ENDED : PATH_ENDED_TAKEN };

		for (uint32_t left = kind == TALLY_EDGE ? 0 : tally_times(tallies[i]); left; left--)
			recent_paths_add(recent, path);
	}
}

/* A time in which a thread ran no traced code. */
struct absence {
	uint64_t left_ns, back_ns;
	uint32_t chunk;    /* in which it left */
	uint16_t function; /* that the thread left */
	uint8_t kind;      /* enum away_kind */
};

struct watched_cpu {
	struct recent_paths
		recent; /* for whoever runs the CPU to fill, if watch_add_cpu() says so */
	uint64_t logged_position, logged_cycles; /* as of the CPU's last entry in the call log */
	uint64_t resumed_at;                     /* the entry with which its thread went on */
	int deepened;           /* by so many frames, since a descent was last looked for */
	struct absence absence; /* before that entry, while it waits for a timestamp */
};

static inline struct watched_cpu *watched_cpu_of(const struct cpu_stack *cpu)
{
	return cpu->listener_state;
}

#endif
