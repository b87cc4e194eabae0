#include "tests/generator/perf_records.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	RECORD_HW_ID = 21,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_COMPRESSED = 81,
	RECORD_SIMPLEPERF_KERNEL_SYMBOL = 32769,
};

#define AUX_OVERWRITE 0x002
#define AUX_RAW 0x100
#define AUX_IS_VDSO (UINT64_C(1) << 57)
#define VDSO_PIECE 4096
#define MISC_MMAP_BUILD_ID (1 << 14)
#define AUXTRACE_CS_ETM 3
#define TIME_SHIFT 21
#define COMPRESSED_PIECE 100 /* small, so that records straddle the pieces */

/* One AUX ring: the trace that has not been written out yet, and where in the ring it starts. */
struct buffer {
	struct gen_bytes payload;
	uint64_t offset;
	const struct gen_record *record;
};

struct writer {
	const struct gen_machine *machine;
	const struct gen_perf_options *options;
	struct gen_bytes *file, *index;
	struct gen_bytes ring; /* records from the kernel, not yet in the file */
	struct buffer buffers[GEN_MAX_CPUS];
	bool started[GEN_MAX_CPUS];
};

uint64_t gen_perf_sample_type(const struct gen_perf_options *options)
{
	uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;

	if (options->simpleperf)
		return type | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |
		       PERF_SAMPLE_PERIOD;
	if (!options->per_thread)
		type |= PERF_SAMPLE_TIME;
	if (!options->per_thread || options->hw_id != GEN_HW_ID_NONE)
		type |= PERF_SAMPLE_CPU;
	return type | PERF_SAMPLE_IDENTIFIER;
}

size_t gen_begin_perf_record(struct gen_bytes *out, uint32_t type, unsigned misc)
{
	gen_put_number(out, type | (uint64_t)misc << 32, 8);
	return out->size - 8;
}

void gen_end_perf_record(struct gen_bytes *out, size_t start)
{
	gen_put_zeros(out, (8 - (out->size - start) % 8) % 8);
	gen_patch_number(out, start + 6, out->size - start, 2);
}

static void put_pair(struct gen_bytes *out, uint32_t first, uint32_t second)
{
	gen_put_number(out, first | (uint64_t)second << 32, 8);
}

static uint64_t time_of(const struct gen_record *record)
{
	return GEN_TIME_ZERO_NS + record->ticks * GEN_NS_PER_TICK;
}

static void end_with_sample_id(struct writer *writer, size_t start, const struct gen_record *record,
			       enum gen_perf_event event)
{
	uint64_t type = gen_perf_sample_type(writer->options);
	struct gen_bytes *out = &writer->ring;

	gen_align(out, 8);
	put_pair(out, record->pid, record->tid);
	if (type & PERF_SAMPLE_TIME)
		gen_put_number(out, time_of(record), 8);
	if (type & PERF_SAMPLE_ID)
		gen_put_number(out, event, 8);
	if (type & PERF_SAMPLE_CPU)
		gen_put_number(out, record->cpu->number, 8);
	if (type & PERF_SAMPLE_IDENTIFIER)
		gen_put_number(out, event, 8);
	gen_end_perf_record(out, start);
}

/* These records are not padded. */
static void put_compressed(struct writer *writer, const struct gen_bytes *piece)
{
	size_t start = gen_begin_perf_record(writer->file, RECORD_COMPRESSED, 0);

	writer->options->compress(writer->options->stream, piece, writer->file);
	gen_patch_number(writer->file, start + 6, writer->file->size - start, 2);
}

static void empty_ring(struct writer *writer)
{
	struct gen_bytes *ring = &writer->ring;

	if (!writer->options->compress)
		gen_put(writer->file, ring->data, ring->size);
	for (size_t at = 0; writer->options->compress && at < ring->size; at += COMPRESSED_PIECE) {
		size_t size =
			ring->size - at < COMPRESSED_PIECE ? ring->size - at : COMPRESSED_PIECE;

		put_compressed(writer, &(struct gen_bytes){ ring->data + at, size, size });
	}
	ring->size = 0;
}

static void put_words(struct gen_bytes *out, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		gen_put_number(out, words[i], 8);
}

static void put_cpu_metadata(struct writer *writer, const struct gen_cpu *cpu)
{
	const struct gen_perf_options *options = writer->options;
	struct gen_registers registers = gen_registers_for(&cpu->encoder.options);
	bool ete = cpu->encoder.options.ete;
	uint64_t id = options->hw_id == GEN_HW_ID_NONE ? cpu->trace_id : 0x10 + 2 * cpu->number;
	uint64_t parameters[9] = { registers.configr,   id,
				   registers.idr0,      registers.idr1,
				   registers.idr2,      registers.idr8,
				   registers.authstatus };
	size_t count = 7;
	uint8_t magic = ete ? 0x50 : 0x40;

	if (ete || options->simpleperf)
		parameters[count++] = registers.devarch;
	if (options->metadata != GEN_METADATA_V0 && !options->simpleperf)
		parameters[count++] = options->no_time_conversion ? UINT64_MAX : 1; /* TS_SOURCE */
	if (options->simpleperf)
		parameters[0] &= ~UINT64_C(0x10); /* it forgets to say that cycles are counted */
	if (cpu->armv7.protocol) {
		struct gen_armv7_registers armv7 =
			gen_armv7_registers_for(cpu->armv7.protocol, &cpu->encoder.options);

		parameters[0] = armv7.etmcr;
		parameters[2] = armv7.etmccer;
		parameters[3] = armv7.etmidr;
		count = 4;
		magic = 0x30;
	}
	gen_put_number(writer->file, UINT64_C(0x0101010101010101) * magic, 8);
	gen_put_number(writer->file, cpu->number, 8);
	if (options->metadata != GEN_METADATA_V0)
		gen_put_number(writer->file, count, 8);
	put_words(writer->file, parameters, count);
}

static void put_metadata(struct writer *writer)
{
	static const uint64_t versions[] = {
		[GEN_METADATA_V0] = 0, [GEN_METADATA_V1] = 1, [GEN_METADATA_V2] = 2
	};
	const struct gen_machine *machine = writer->machine;
	const uint64_t header[] = { AUXTRACE_CS_ETM, versions[writer->options->metadata],
				    (uint64_t)GEN_PMU_TYPE << 32 | machine->cpu_count,
				    writer->options->snapshot };
	size_t start = gen_begin_perf_record(writer->file, RECORD_AUXTRACE_INFO, 0);

	put_words(writer->file, header, GEN_LENGTH(header));
	for (size_t i = 0; i < machine->cpu_count; i++)
		put_cpu_metadata(writer, machine->cpus[i]);
	gen_end_perf_record(writer->file, start);
}

static void put_time_conversion(struct gen_bytes *file)
{
	const uint64_t words[] = {
		TIME_SHIFT, GEN_NS_PER_TICK << TIME_SHIFT, GEN_TIME_ZERO_NS, 0, 0, 1
	};
	size_t start = gen_begin_perf_record(file, RECORD_TIME_CONV, 0);

	put_words(file, words, GEN_LENGTH(words));
	gen_end_perf_record(file, start);
}

/* One of simpleperf's own records, so long that its size spills into the `misc` field. */
static void put_simpleperf_symbols(struct gen_bytes *file)
{
	const size_t size = 0x10010;
	size_t start = gen_begin_perf_record(file, RECORD_SIMPLEPERF_KERNEL_SYMBOL, size >> 16);

	gen_put_zeros(file, size - 8);
	gen_end_perf_record(file, start);
}

static void put_hw_id(struct writer *writer, const struct gen_cpu *cpu)
{
	const struct gen_record *first = &writer->machine->records[0];
	const struct gen_thread *thread = writer->machine->first_thread;
	struct gen_record record = {
		.ticks = first->ticks - 1, .cpu = cpu, .pid = thread->pid, .tid = thread->tid
	};
	size_t start = gen_begin_perf_record(&writer->ring, RECORD_HW_ID, 0);
	uint64_t value = cpu->trace_id;

	if (writer->options->hw_id == GEN_HW_ID_PER_SINK)
		value |= UINT64_C(1) << 56 | (UINT64_C(0x9e3779b0) + cpu->sink) << 8;
	gen_put_number(&writer->ring, value, 8);
	end_with_sample_id(writer, start, &record, GEN_TRACE_EVENT);
}

static void put_vdso(struct writer *writer, bool is_64bit, const char *path)
{
	struct gen_bytes vdso = { 0 };

	gen_load(&vdso, path);
	gen_align(&vdso, VDSO_PIECE);
	for (size_t index = 0; index < vdso.size / VDSO_PIECE; index++) {
		size_t start = gen_begin_perf_record(&writer->ring, PERF_RECORD_AUX, 0);

		gen_put_zeros(&writer->ring, 2 * sizeof(uint64_t));
		gen_put_number(&writer->ring, AUX_IS_VDSO, 8);
		gen_put_number(&writer->ring, is_64bit | index << 8, 8);
		gen_put(&writer->ring, vdso.data + index * VDSO_PIECE, VDSO_PIECE);
		end_with_sample_id(writer, start, &writer->machine->records[0], GEN_TRACE_EVENT);
	}
	gen_bytes_fini(&vdso);
}

static size_t begin_kernel_mapping(struct gen_bytes *out, const struct gen_mapping *mapping)
{
	const struct gen_image *image = mapping->image;
	bool is_module = strcmp(image->path, GEN_KERNEL_PATH) != 0;
	uint64_t address = image->address + mapping->bias;
	const uint64_t words[] = { GEN_KERNEL_PID, address, image->code.size,
				   is_module ? 0 : address };
	size_t start = gen_begin_perf_record(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	put_words(out, words, GEN_LENGTH(words));
	gen_put_string(out, is_module ? image->path : GEN_KERNEL_PATH "_text");
	return start;
}

static size_t begin_mapping(struct writer *writer, const struct gen_record *record)
{
	const struct gen_image *image = record->mapping.image;
	bool with_id = writer->options->build_ids == GEN_BUILD_IDS_IN_MMAP2 && image->has_build_id;
	uint64_t slack = image->address % GEN_PAGE_SIZE;
	const uint64_t extent[] = { image->address + record->mapping.bias - slack,
				    (slack + image->code.size + GEN_PAGE_SIZE - 1) &
					    ~(GEN_PAGE_SIZE - 1),
				    image->file_offset - slack };
	struct gen_bytes *out = &writer->ring;
	size_t start = gen_begin_perf_record(
		out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | (with_id ? MISC_MMAP_BUILD_ID : 0));

	put_pair(out, record->pid, record->tid);
	put_words(out, extent, GEN_LENGTH(extent));
	if (with_id) {
		gen_put_number(out, GEN_BUILD_ID_SIZE, 4);
		gen_put(out, image->build_id, GEN_BUILD_ID_SIZE);
	} else {
		gen_put_zeros(out, 24);
	}
	put_pair(out, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	gen_put_string(out, image->path);
	return start;
}

static size_t begin_sideband(struct writer *writer, const struct gen_record *record)
{
	struct gen_bytes *out = &writer->ring;
	size_t start = out->size;

	switch (record->type) {
	case GEN_RECORD_MAP:
		return record->pid == GEN_KERNEL_PID ? begin_kernel_mapping(out, &record->mapping)
						     : begin_mapping(writer, record);
	case GEN_RECORD_COMM:
	case GEN_RECORD_EXEC:
		gen_begin_perf_record(out, PERF_RECORD_COMM,
				      record->type == GEN_RECORD_EXEC ? PERF_RECORD_MISC_COMM_EXEC
								      : 0);
		put_pair(out, record->pid, record->tid);
		gen_put_string(out, record->comm);
		break;
	case GEN_RECORD_FORK:
	case GEN_RECORD_EXIT:
		gen_begin_perf_record(
			out, record->type == GEN_RECORD_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
			0);
		put_pair(out, record->pid, record->other_pid);
		put_pair(out, record->tid, record->other_tid);
		gen_put_number(out, time_of(record), 8);
		break;
	default:
		gen_begin_perf_record(
			out,
			writer->options->per_thread ? PERF_RECORD_SWITCH
						    : PERF_RECORD_SWITCH_CPU_WIDE,
			record->type == GEN_RECORD_SWITCH_OUT ? PERF_RECORD_MISC_SWITCH_OUT : 0);
		if (!writer->options->per_thread)
			put_pair(out, record->other_pid, record->other_tid);
	}
	return start;
}

static size_t position_of(const struct writer *writer, const struct gen_cpu *cpu)
{
	size_t position = 0;

	while (writer->machine->cpus[position] != cpu)
		position++;
	return position;
}

/* The first thread on a CPU is announced whether or not switches are recorded. */
static void put_trace_start(struct writer *writer, const struct gen_record *record)
{
	bool *started = &writer->started[position_of(writer, record->cpu)];

	if (*started)
		return;
	*started = true;

	size_t start = gen_begin_perf_record(&writer->ring, PERF_RECORD_ITRACE_START, 0);

	put_pair(&writer->ring, record->pid, record->tid);
	end_with_sample_id(writer, start, record, GEN_TRACE_EVENT);
}

static void put_stack_sample(struct writer *writer, const struct gen_record *record)
{
	uint64_t type = gen_perf_sample_type(writer->options);
	struct gen_bytes *out = &writer->ring;
	size_t start = gen_begin_perf_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	if (type & PERF_SAMPLE_IDENTIFIER)
		gen_put_number(out, GEN_SIDEBAND_EVENT, 8);
	if (type & PERF_SAMPLE_IP)
		gen_put(out, record->sample.data + 16, 8);
	put_pair(out, record->pid, record->tid);
	if (type & PERF_SAMPLE_TIME)
		gen_put_number(out, time_of(record), 8);
	if (type & PERF_SAMPLE_ID)
		gen_put_number(out, GEN_SIDEBAND_EVENT, 8);
	if (type & PERF_SAMPLE_CPU)
		gen_put_number(out, record->cpu->number, 8);
	gen_put(out, record->sample.data, record->sample.size);
	gen_end_perf_record(out, start);
}

static void put_sideband(struct writer *writer, const struct gen_record *record)
{
	bool is_switch =
		record->type == GEN_RECORD_SWITCH_IN || record->type == GEN_RECORD_SWITCH_OUT;

	if (record->type == GEN_RECORD_SWITCH_IN)
		put_trace_start(writer, record);
	if (record->type == GEN_RECORD_STACK)
		put_stack_sample(writer, record);
	else if (!is_switch || writer->options->switch_records)
		end_with_sample_id(writer, begin_sideband(writer, record), record,
				   GEN_SIDEBAND_EVENT);
}

static void put_payload(struct writer *writer, struct buffer *buffer)
{
	struct gen_bytes *file = writer->file;
	bool per_thread = writer->options->per_thread;

	if (!buffer->payload.size)
		return;
	if (!writer->options->aux_after_payload)
		empty_ring(writer);

	size_t size = buffer->payload.size, padding = (8 - size % 8) % 8;
	const uint64_t words[] = { size + padding, buffer->offset, buffer->record->ticks };
	size_t start = gen_begin_perf_record(file, RECORD_AUXTRACE, 0);

	put_words(file, words, GEN_LENGTH(words));
	put_pair(file, (uint32_t)(buffer - writer->buffers),
		 per_thread ? writer->machine->first_thread->tid : UINT32_MAX);
	put_pair(file, per_thread ? UINT32_MAX : buffer->record->cpu->number, 0);
	gen_end_perf_record(file, start);
	gen_put_number(writer->index, start, 8);
	gen_put_number(writer->index, file->size - start, 8);
	gen_put(file, buffer->payload.data, size);
	gen_put_zeros(file, padding);
	buffer->offset += size;
	gen_bytes_fini(&buffer->payload);
	empty_ring(writer);
}

static void end_round(struct writer *writer)
{
	for (size_t i = 0; i < writer->machine->cpu_count; i++)
		put_payload(writer, &writer->buffers[i]);
	empty_ring(writer);
	if (!writer->options->simpleperf && !writer->options->trace_before_sideband)
		gen_end_perf_record(writer->file,
				    gen_begin_perf_record(writer->file, RECORD_FINISHED_ROUND, 0));
}

static void put_trace(struct writer *writer, const struct gen_record *record)
{
	const struct gen_perf_options *options = writer->options;
	struct buffer *buffer =
		&writer->buffers[options->per_thread ? 0 : position_of(writer, record->cpu)];
	struct gen_record owner = *record;
	const uint64_t words[] = {
		buffer->offset + buffer->payload.size +
			(options->snapshot ? record->trace.size : 0),
		record->trace.size,
		record->aux_flags | (options->snapshot ? AUX_OVERWRITE : 0) |
			(writer->machine->options.unformatted ? AUX_RAW : 0),
	};

	if (options->per_thread) {
		owner.pid = writer->machine->first_thread->pid;
		owner.tid = writer->machine->first_thread->tid;
	}
	if (options->aux_after_payload && !options->join_payloads)
		empty_ring(writer);

	size_t start = gen_begin_perf_record(&writer->ring, PERF_RECORD_AUX, 0);

	put_words(&writer->ring, words, GEN_LENGTH(words));
	end_with_sample_id(writer, start, &owner, GEN_TRACE_EVENT);
	gen_put(&buffer->payload, record->trace.data, record->trace.size);
	buffer->record = record;
	if (!options->join_payloads)
		end_round(writer);
}

void gen_put_perf_records(const struct gen_machine *machine, const struct gen_perf_options *options,
			  struct gen_bytes *file, struct gen_bytes *index)
{
	struct writer writer = {
		.machine = machine, .options = options, .file = file, .index = index
	};
	const struct gen_record *end = machine->records + machine->record_count;

	if (options->simpleperf)
		put_simpleperf_symbols(file);
	else if (!options->no_time_conversion)
		put_time_conversion(file);
	put_metadata(&writer);
	for (size_t i = 0; options->hw_id != GEN_HW_ID_NONE && i < machine->cpu_count; i++)
		put_hw_id(&writer, machine->cpus[i]);
	for (size_t i = 0; i < GEN_LENGTH(options->vdso_files); i++)
		if (options->vdso_files[i])
			put_vdso(&writer, i, options->vdso_files[i]);
	empty_ring(&writer);
	for (const struct gen_record *record = machine->records; record < end; record++) {
		if (record->type == GEN_RECORD_TRACE)
			put_trace(&writer, record);
		else if (!options->trace_before_sideband)
			put_sideband(&writer, record);
	}
	if (options->trace_before_sideband) {
		end_round(&writer);
		for (const struct gen_record *record = machine->records; record < end; record++)
			if (record->type != GEN_RECORD_TRACE)
				put_sideband(&writer, record);
	}
	end_round(&writer);
	gen_bytes_fini(&writer.ring);
}
