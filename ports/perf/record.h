/* perf's records, as they are in a live ring and in a perf.data file alike. */
#ifndef PORTS_PERF_RECORD_H
#define PORTS_PERF_RECORD_H

#include "decode/model/event.h"

/* Spelled out, because a board's kernel headers may be older than its kernel or its captures. */
enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_THROTTLE = 5,
	RECORD_FORK = 7,
	RECORD_READ = 8,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_AUX = 11,
	RECORD_ITRACE_START = 12,
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_KSYMBOL = 17,
	RECORD_AUX_OUTPUT_HW_ID = 21,
	/* Records from here on are written by tools, and have no sample ID. */
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	/*
	 * coretap's own, in memory only: a tracepoint's sample, or with no body the loss of some.
	 */
	RECORD_TRACEPOINT = 255,
	RECORD_FIRST_SIMPLEPERF = 32768,
};

enum record_misc {
	MISC_MODE_MASK = 7,
	MISC_KERNEL = 1,
	MISC_USER = 2,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_SYNTHESIZED = 1 << 13,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_SWITCH_PREEMPT = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
};

enum sample_field {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_IDENTIFIER = 1 << 16,
};

enum aux_flag {
	AUX_TRUNCATED = 1,
	AUX_OVERWRITE = 2,
	AUX_PARTIAL = 4,
	AUX_COLLISION = 8,
	AUX_RAW = 0x100,
};

/* coretap's own flags, for --tee. They are far above the kernel's, and perf ignores them. */
#define AUX_IS_VDSO (UINT64_C(1) << 57)        /* see struct vdso_piece */
#define AUX_HAS_HELD_TIME (UINT64_C(1) << 58)  /* which follows the begin time */
#define AUX_HAS_BEGIN_TIME (UINT64_C(1) << 59) /* which follows the flags */
#define AUX_IS_CONTINUOUS (UINT64_C(1) << 60)
#define AUX_FOLLOWS_GAP (UINT64_C(1) << 61)
#define AUX_PRECEDES_GAP (UINT64_C(1) << 62)
#define AUX_IS_NOTE (UINT64_C(1) << 63)

enum { RECORD_HEADER_SIZE = 8, RECORD_MAX_SIZE = UINT16_MAX };

struct record {
	uint32_t type;
	uint16_t misc;
	const uint8_t *body; /* after the header */
	size_t size;         /* of the body, without the sample ID */
	/* From the sample ID: NO_TASK, NO_CPU and 0 where it has no such field. */
	int32_t pid, tid, cpu;
	uint64_t time;
};

struct aux_record {
	uint64_t offset, size, flags;
};

enum note_kind { NOTE_COVERAGE = 1, NOTE_IGNORE, NOTE_LOSS, NOTE_TICK_RATE, NOTE_SCHEDULE };

/*
 * An event for which perf has no record. perf refuses records that it does not know, so this is an
 * AUX record of no bytes, with AUX_IS_NOTE, its kind as the offset, and more fields.
 */
struct aux_note {
	struct aux_record aux;
	/*
	 * Ran, covered, bursts and shortfalls; ticks and cycles a second; or the one value of the
	 * others.
	 */
	uint64_t values[4];
	union {
		char name[32]; /* the loss's, as in JSON; or the ignored program's */
		struct {       /* the rest of a coverage */
			struct retired retired;
			uint8_t known, unknown, is_settled;
			struct command_end command;
			uint8_t ends_stretch;
			uint64_t blind;
		};
	};
};

/* A note of NOTE_SCHEDULE. These are many, so it is shorter than the others. */
struct schedule_note {
	struct aux_record aux;
	struct schedule_event event;
};

enum { VDSO_PIECE_SIZE = 4096 };

/*
 * A part of a vdso, which is in no file that a user could keep. It is an AUX record of no bytes,
 * with AUX_IS_VDSO, and comes before the first mapping of that vdso.
 */
struct vdso_piece {
	struct aux_record aux;
	uint8_t is_64bit;
	uint8_t index; /* the pieces of one vdso count from 0 */
	uint8_t padding[6];
	uint8_t bytes[VDSO_PIECE_SIZE];
};

/*
 * Splits a whole record. `sample_type` is its event's, or 0 without sample_id_all. Returns false if
 * it is too short for its type.
 */
bool record_parse(struct record *record, const uint8_t *bytes, size_t size, uint64_t sample_type);

/*
 * Turns sideband into an event, which points into the record and has its time. Returns false for
 * a record that means nothing to the decoder, such as a mapping of data, and for AUX records
 * other than notes.
 */
bool record_to_event(const struct record *record, struct event *event);

/* The fields of a RECORD_AUX that record_parse() has passed. */
struct aux_record record_aux(const struct record *record);

/* Counts what an AUX record's flags say was lost. */
void aux_count_loss(const struct aux_record *aux, struct event_consumer *consumer);

/* The trace ID that kernels give a CPU when they announce none. */
static inline uint8_t legacy_trace_id(int32_t cpu)
{
	return (uint8_t)(0x10 + 2 * cpu);
}

/*
 * As the device of an MMAP2 record that coretap wrote, says that the inode's generation holds the
 * file's fingerprint. perf would refuse every file if that were given as a build ID.
 */
#define DEVICE_OF_FINGERPRINT UINT64_MAX

#endif
