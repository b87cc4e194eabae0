#include "ports/linux/tee.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/elf_identity.h"
#include "decode/model/registers.h"
#include "decode/model/row.h"
#include "ports/linux/os/event_ring.h"
#include "ports/perf/metadata.h"
#include "ports/perf/stack_sample.h"
#include "ports/perf/writer.h"

/* The newest version that every perf reads; its trace IDs are real, and not guesses. */
enum { METADATA_VERSION = 1, PARAMETERS = 9 };
enum { TRACE_EVENT_ID = 1, SIDEBAND_EVENT_ID, STACK_EVENT_ID, STAND_IN_PMU_TYPE = 8 };

/* More than the kernel's default limit, and than fit a live record. */
enum { MOST_FRAMES = 544 };

/* Every CPU's block has the same size, so that it can be rewritten as more becomes known. */
struct cpu_block {
	uint64_t magic, cpu, count;
	uint64_t config, trace_id, registers[PARAMETERS - 2];
};

struct metadata {
	uint32_t type, padding;
	uint64_t version;
	uint32_t cpu_count, pmu_type;
	uint64_t is_snapshot;
	struct cpu_block cpus[];
};

enum { KNOWN_FILES = 256 };

struct known_file {
	uint64_t key;
	struct build_id id;
};

struct tee {
	struct event_consumer consumer, *next;
	const char *path;
	struct writer writer;
	int index; /* a scratch file: the count of AUXTRACE records, and a section for each */
	uint64_t chunks, trace_bytes;
	uint64_t aux_flags; /* for the next chunk */
	uint64_t time;      /* the latest of any event */
	bool has_failed;
	struct metadata *metadata;
	uint64_t metadata_offset;
	struct image_opener *opener;
	struct known_file known[KNOWN_FILES]; /* each in the place that its key gives */
};

static size_t metadata_size(size_t cpu_count)
{
	return sizeof(struct metadata) + cpu_count * sizeof(struct cpu_block);
}

static void describe_tracer(struct cpu_block *block, const struct tracer *tracer)
{
	const uint32_t *idr = tracer->idr;
	uint64_t clock = tracer->counts_perf_time ? 1 : UINT64_MAX;
	bool is_ete = tracer->protocol == PROTOCOL_ETE;
	const uint64_t etm3[PARAMETERS - 2] = { tracer->ccer, idr[0] };
	const uint64_t etm4[PARAMETERS - 2] = { idr[0], idr[1], idr[2],
						idr[8], 0,      is_ete ? tracer->devarch : clock,
						clock };

	block->magic = is_ete                   ? METADATA_MAGIC_ETE
		       : tracer_is_etm4(tracer) ? METADATA_MAGIC_ETM4
						: METADATA_MAGIC_ETM3;
	block->config = tracer->config;
	memcpy(block->registers, tracer_is_etm4(tracer) ? etm4 : etm3, sizeof(block->registers));
}

/* A CPU that has not been online yet is described like the first that has. */
static void update_metadata(struct tee *tee, const struct event *event)
{
	struct metadata *metadata = tee->metadata;

	for (uint32_t i = 0; i < metadata->cpu_count; i++) {
		struct cpu_block *block = &metadata->cpus[i];

		if (event->type == EVENT_ROUTE && block->cpu == (uint64_t)event->route.cpu)
			block->trace_id = event->route.id;
		else if (event->type == EVENT_TRACER &&
			 (block->cpu == (uint64_t)event->tracer.cpu || !block->magic))
			describe_tracer(block, &event->tracer);
	}
	if (fflush(tee->writer.file) ||
	    pwrite(fileno(tee->writer.file), metadata, metadata_size(metadata->cpu_count),
		   (off_t)tee->metadata_offset) < 0)
		tee->writer.failure = errno;
}

/* Only a HW_ID record can say that two sinks use the same ID. */
static void save_route(struct tee *tee, const struct event *event)
{
	uint64_t id = UINT64_C(1) << 56 | (uint64_t)event->route.sink << 8 | event->route.id;

	if (event->route.sink)
		writer_record(&tee->writer, RECORD_AUX_OUTPUT_HW_ID, 0, &id, sizeof(id),
			      &(struct sample_id){ NO_TASK, NO_TASK, event->route.cpu, event->time,
						   TRACE_EVENT_ID });
}

static void save_clock(struct tee *tee, const struct trace_clock *clock)
{
	enum { HAS_ZERO = 1, IS_SHORT = 1 << 8 };
	const uint64_t body[] = { clock->shift, clock->mult,
				  clock->zero,  clock->cycles,
				  clock->mask,  HAS_ZERO | (clock->mask ? IS_SHORT : 0) };

	writer_record(&tee->writer, RECORD_TIME_CONV, 0, body, sizeof(body), NULL);
}

static void save_chunk(struct tee *tee, const struct chunk *chunk, uint64_t time)
{
	struct writer *writer = &tee->writer;
	size_t first_size = chunk->pieces[1] ? chunk->first_piece_size : (size_t)chunk->size;
	uint64_t flags = tee->aux_flags | AUX_HAS_BEGIN_TIME | AUX_HAS_HELD_TIME |
			 (chunk->is_formatted ? 0 : AUX_RAW) |
			 (chunk->is_continuous ? AUX_IS_CONTINUOUS : 0) |
			 (chunk->follows_gap ? AUX_FOLLOWS_GAP : 0) |
			 (chunk->precedes_gap ? AUX_PRECEDES_GAP : 0);
	const uint64_t aux[] = { tee->trace_bytes, chunk->size, flags, chunk->begin_time,
				 chunk->held_ns };
	struct auxtrace_body body = { .size = (chunk->size + 7) / 8 * 8,
				      .offset = tee->trace_bytes,
				      .reference = ++tee->chunks,
				      .tid = NO_TASK,
				      .cpu = chunk->cpu };

	while (body.index + 1 < tee->metadata->cpu_count &&
	       tee->metadata->cpus[body.index].cpu != (uint64_t)chunk->cpu)
		body.index++;
	writer_record(
		writer, RECORD_AUX, 0, aux, sizeof(aux),
		&(struct sample_id){ chunk->pid, chunk->tid, chunk->cpu, time, TRACE_EVENT_ID });
	if (file_write(
		    tee->index,
		    &(struct file_section){ writer->position, RECORD_HEADER_SIZE + sizeof(body) },
		    sizeof(struct file_section)))
		writer->failure = errno;
	writer_record(writer, RECORD_AUXTRACE, 0, &body, sizeof(body), NULL);
	writer_bytes(writer, chunk->pieces[0], first_size);
	writer_bytes(writer, chunk->pieces[1], (size_t)chunk->size - first_size);
	writer_bytes(writer, &(uint64_t){ 0 }, (size_t)(body.size - chunk->size));
	tee->trace_bytes += body.size;
	tee->aux_flags = 0;
}

static void write_note(struct tee *tee, const void *note, size_t size, uint64_t time)
{
	writer_record(&tee->writer, RECORD_AUX, 0, note, size,
		      &(struct sample_id){ NO_TASK, NO_TASK, (int32_t)tee->metadata->cpus[0].cpu,
					   time, TRACE_EVENT_ID });
}

static void save_note(struct tee *tee, enum note_kind kind, struct aux_note note)
{
	note.aux = (struct aux_record){ .offset = kind, .flags = AUX_IS_NOTE };
	write_note(tee, &note, sizeof(note), tee->time);
}

static void save_schedule(struct tee *tee, const struct event *event)
{
	struct schedule_note note = { { .offset = NOTE_SCHEDULE, .flags = AUX_IS_NOTE },
				      event->schedule };

	write_note(tee, &note, sizeof(note), event->time);
}

/* Where the kernel has a flag for it, it goes on the next chunk, so that perf sees it too. */
static void save_loss(struct tee *tee, enum loss_cause cause, uint64_t amount)
{
	static const uint8_t flags[LOSS_CAUSES] = { [LOSS_TRUNCATED] = AUX_TRUNCATED,
						    [LOSS_COLLISIONS] = AUX_COLLISION,
						    [LOSS_PARTIAL] = AUX_PARTIAL };
	struct aux_note note = { .values = { amount } };

	snprintf(note.name, sizeof(note.name), "%s", loss_descriptions[cause].name);
	if (flags[cause] & ~tee->aux_flags)
		tee->aux_flags |= flags[cause];
	else
		save_note(tee, NOTE_LOSS, note);
}

static void save_ignored(struct tee *tee, const struct task_event *task)
{
	struct aux_note note = { .values = { (uint32_t)task->pid } };

	memcpy(note.name, task->comm, sizeof(task->comm));
	save_note(tee, NOTE_IGNORE, note);
}

static size_t put_chain(uint64_t *words, uint64_t context, const struct address_chain *chain)
{
	size_t count = min_size(chain->count, MOST_FRAMES);

	if (!count)
		return 0;
	words[0] = context;
	memcpy(words + 1, chain->addresses, count * sizeof(*words));
	return count + 1;
}

static void save_stack(struct tee *tee, const struct stack_event *stack, uint64_t time)
{
	enum { CHAIN = 6, REGISTER_WORDS = 4 };
	const struct address_chain *innermost = stack->kernel.count ? &stack->kernel : &stack->user;
	uint64_t words[CHAIN + 2 * (1 + MOST_FRAMES) + REGISTER_WORDS] = {
		STACK_EVENT_ID, innermost->count ? load64(innermost->addresses) : 0,
		(uint64_t)stack->tid << 32 | (uint32_t)stack->pid, time, (uint32_t)stack->cpu
	};
	size_t used = CHAIN;

	/* The file's samples have a chain, and no room for a copy of the stack. */
	used += put_chain(words + used, (uint64_t)PERF_CONTEXT_KERNEL, &stack->kernel);
	used += put_chain(words + used, (uint64_t)PERF_CONTEXT_USER, &stack->user);
	words[CHAIN - 1] = used - CHAIN;
	words[used++] = PERF_SAMPLE_REGS_ABI_64;
	words[used++] = stack->user.link;
	words[used++] = PERF_SAMPLE_REGS_ABI_64;
	words[used++] = stack->kernel.link;
	writer_record(&tee->writer, RECORD_SAMPLE, stack->kernel.count ? MISC_KERNEL : MISC_USER,
		      words, used * sizeof(*words), NULL);
}

static void save_vdso(struct tee *tee, struct open_elf vdso)
{
	struct vdso_piece piece = { .aux.flags = AUX_IS_VDSO, .is_64bit = vdso.elf->is_64bit };

	/* A vdso is a few whole pages, so the index does not wrap. */
	while (file_read_at(vdso.fd, piece.bytes, VDSO_PIECE_SIZE,
			    (uint64_t)piece.index * VDSO_PIECE_SIZE)) {
		write_note(tee, &piece, sizeof(piece), tee->time);
		piece.index++;
	}
}

/* For a file or vdso that cannot be opened. The host may have one that is only unreadable here. */
static bool has_gone(const struct mapping_event *mapping)
{
	return mapping->inode && !mapping->build_id.size &&
	       (!access(mapping->path, R_OK) || errno != EACCES);
}

/* A file that has gone, or has been rewritten, gets an ID that no other matches. Saves a vdso. */
static struct build_id identify(struct tee *tee, const struct mapping_event *mapping)
{
	struct build_id id = { 0 }, lost = build_id_of_fingerprint(LOST_MTIME);
	struct elf_file elf;
	struct error unused;
	struct path notes;
	int fd = mapping->kind == MAPPING_KERNEL
			 ? file_open_regular(board_path(&notes, "/sys/kernel/notes"), &unused)
		 : mapping->inode ? tee->opener->open(tee->opener, mapping->pid, mapping->path,
						      mapping->inode, &unused)
				  : -1;

	if (fd < 0)
		return has_gone(mapping) ? lost : id;
	if (mapping->kind == MAPPING_KERNEL) {
		elf_read_build_id(&id, fd, 0, UINT64_MAX);
	} else if (mapping->modified_ns && mapping->modified_ns != file_modified_ns(fd)) {
		id = lost;
	} else if (!elf_file_read(&elf, fd, &unused)) {
		id = elf_identify((struct open_elf){ fd, &elf });
		if (!strcmp(mapping->path, VDSO_PATH))
			save_vdso(tee, (struct open_elf){ fd, &elf });
	}
	close(fd);
	return id;
}

static void save_mapping(struct tee *tee, struct event event)
{
	struct mapping_event *mapping = &event.mapping;
	uint64_t key = image_id_of(mapping->path, &mapping->build_id) + mapping->inode +
		       mapping->modified_ns;
	struct known_file *known = &tee->known[key % KNOWN_FILES];

	if (known->key != key)
		*known = (struct known_file){ key, identify(tee, mapping) };
	if (known->id.size)
		mapping->build_id = known->id;
	writer_sideband(&tee->writer, &event, SIDEBAND_EVENT_ID);
}

static void save(struct tee *tee, const struct event *event)
{
	const struct coverage *coverage = &event->coverage;
	const struct task_event *task = &event->task;
	bool is_start = event->type == EVENT_TRACER_START;

	tee->time = max64(tee->time, event->time);
	if (event->type == EVENT_TRACER || event->type == EVENT_ROUTE)
		update_metadata(tee, event);
	if (event->type == EVENT_ROUTE)
		save_route(tee, event);
	else if (event->type == EVENT_CLOCK)
		save_clock(tee, &event->clock);
	else if (event->type == EVENT_TICK_RATE)
		save_note(
			tee, NOTE_TICK_RATE,
			(struct aux_note){ .values = { event->rates.ticks, event->rates.cycles } });
	else if (event->type == EVENT_MAPPING)
		save_mapping(tee, *event);
	else if (event->type == EVENT_STACK)
		save_stack(tee, &event->stack, event->time);
	else if (event->type == EVENT_CHUNK && !event->chunk.is_for_trigger)
		save_chunk(tee, &event->chunk, event->time);
	else if (event->type == EVENT_LOSS)
		save_loss(tee, event->loss.cause, event->loss.amount);
	else if (event->type == EVENT_COVERAGE)
		save_note(tee, NOTE_COVERAGE,
			  (struct aux_note){ .values = { coverage->ran, coverage->covered,
							 coverage->bursts, coverage->shortfalls },
					     .retired = coverage->retired,
					     .command = coverage->command,
					     .known = coverage->known,
					     .unknown = coverage->unknown,
					     .ends_stretch = coverage->ends_stretch,
					     .blind = coverage->blind,
					     .is_settled = coverage->is_settled });
	else if (event->type == EVENT_SCHEDULE)
		save_schedule(tee, event);
	else if (event->type == EVENT_IGNORE)
		save_ignored(tee, task);
	else if (event->type == EVENT_BARRIER)
		writer_record(&tee->writer, RECORD_FINISHED_ROUND, 0, NULL, 0, NULL);
	else if (event->type == EVENT_SWITCH || is_start)
		writer_record(&tee->writer, is_start ? RECORD_ITRACE_START : RECORD_SWITCH, 0, task,
			      is_start ? sizeof(task->pid) + sizeof(task->tid) : 0,
			      &(struct sample_id){ task->pid, task->tid, task->cpu, event->time,
						   SIDEBAND_EVENT_ID });
	else
		writer_sideband(&tee->writer, event, SIDEBAND_EVENT_ID);
}

static void deliver(struct event_consumer *consumer, const struct event *event)
{
	struct tee *tee = CONTAINER_OF(consumer, struct tee, consumer);

	if (!tee->writer.failure) {
		save(tee, event);
	} else if (!tee->has_failed) {
		tee->has_failed = true;
		event_consumer_warn(tee->next, ERROR_OTHER,
				    "cannot write %s: %s; no more trace is saved", tee->path,
				    strerror(tee->writer.failure));
	}
	tee->next->deliver(tee->next, event);
}

static int begin_file(struct tee *tee, const struct live_settings *settings, struct error *error)
{
	/* perf orders CPUs by their timestamps only if the event has this bit. */
	enum { EVENT_HAS_TIMESTAMPS = 1 << 28 };
	struct perf_event_attr attrs[3] = {
		{ .type = tee->metadata->pmu_type,
		  .config = settings->wants_timestamps ? EVENT_HAS_TIMESTAMPS : 0,
		  .exclude_user = !settings->traces_user,
		  .exclude_kernel = !settings->traces_kernel,
		  .sample_period = 1,
		  .sample_type = LIVE_SAMPLE_TYPE | SAMPLE_IP | SAMPLE_IDENTIFIER,
		  .sample_id_all = true },
	};
	int fd = open(tee->path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail(error, "%m");
	if (lseek(fd, 0, SEEK_SET)) {
		close(fd);
		return fail(error, "it must be a file, and not a pipe");
	}
	attrs[1] = attrs[0];
	attrs[1].type = PERF_TYPE_SOFTWARE;
	attrs[1].config = PERF_COUNT_SW_DUMMY;
	attrs[2] = attrs[1];
	attrs[2].config = PERF_COUNT_SW_TASK_CLOCK;
	attrs[2].sample_type |= SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_REGS_INTR;
	attrs[2].sample_regs_user = attrs[2].sample_regs_intr = SAMPLED_LINK_REGISTER;
	attrs[1].mmap = attrs[1].mmap2 = attrs[1].comm = attrs[1].comm_exec = attrs[1].task = true;
	if (writer_open(&tee->writer, fd, attrs, COUNT_OF(attrs), error))
		return -1;
	tee->metadata_offset = tee->writer.position + RECORD_HEADER_SIZE;
	writer_record(&tee->writer, RECORD_AUXTRACE_INFO, 0, tee->metadata,
		      metadata_size(tee->metadata->cpu_count), NULL);
	return 0;
}

static struct metadata *new_metadata(const cpu_set_t *cpus)
{
	struct metadata *metadata = calloc(1, metadata_size((size_t)CPU_COUNT(cpus)));
	struct path path;

	if (!metadata)
		return NULL;
	metadata->type = AUXTRACE_CS_ETM;
	metadata->version = METADATA_VERSION;
	metadata->pmu_type =
		(uint32_t)read_number(board_path(&path, CORESIGHT_PMU "/type"), STAND_IN_PMU_TYPE);
	for (int32_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (cpus_has(cpus, cpu))
			metadata->cpus[metadata->cpu_count++] =
				(struct cpu_block){ .cpu = (uint64_t)cpu,
						    .count = PARAMETERS,
						    .trace_id = legacy_trace_id(cpu) };
	return metadata;
}

static void tee_free(struct tee *tee)
{
	if (tee->index >= 0)
		close(tee->index);
	free(tee->metadata);
	free(tee);
}

struct tee *tee_open(const struct live_settings *settings, const cpu_set_t *cpus,
		     struct image_opener *opener, struct error *error)
{
	struct tee *tee = calloc(1, sizeof(*tee));

	error_set(error, "out of memory");
	if (!tee)
		return NULL;
	tee->consumer.deliver = deliver;
	tee->path = settings->tee;
	tee->opener = opener;
	tee->metadata = new_metadata(cpus);
	tee->index = file_open_scratch(error);
	if (tee->metadata && tee->index >= 0 && !begin_file(tee, settings, error)) {
		lseek(tee->index, sizeof(tee->chunks), SEEK_SET);
		return tee;
	}
	error_prefix(error, "cannot write %s", tee->path);
	tee_free(tee);
	return NULL;
}

struct event_consumer *tee_insert(struct tee *tee, struct event_consumer *next)
{
	tee->next = next;
	return &tee->consumer;
}

int tee_close(struct tee *tee, struct error *error)
{
	if (!tee)
		return 0;

	size_t size = sizeof(tee->chunks) + (size_t)tee->chunks * sizeof(struct file_section);
	bool has_index = !tee->writer.failure &&
			 pwrite(tee->index, &tee->chunks, sizeof(tee->chunks), 0) > 0;
	void *index =
		has_index ? mmap(NULL, size, PROT_READ, MAP_SHARED, tee->index, 0) : MAP_FAILED;
	struct writer_feature feature = { FEATURE_AUXTRACE, index, size };
	int result = writer_finish(&tee->writer, &feature, index != MAP_FAILED, error);

	if (index != MAP_FAILED)
		munmap(index, size);
	if (result)
		error_prefix(error, "cannot write %s", tee->path);
	tee_free(tee);
	return result;
}
