/* An Arm debug snapshot: ini files that describe devices and buffers, beside their contents. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "ports/capture/capture.h"
#include "ports/capture/snapshot_device.h"
#include "ports/capture/snapshot_path.h"

enum { MAX_DEVICES = 1024 };

struct snapshot {
	struct source source;
	struct event_consumer *consumer;
	struct raw_settings raw;
	char folder[PATH_MAX];
	struct ini metadata;
	struct device *devices;
	size_t device_count;
	int32_t cpus;
	char *buffers;        /* the sections not yet read, with commas between */
	uint32_t sink;        /* counts buffers */
	struct error skipped; /* why the last buffer that was skipped was */
};

static struct device *device_named(const struct snapshot *snapshot, const char *name)
{
	for (size_t i = 0; name && i < snapshot->device_count; i++)
		if (!strcasecmp(snapshot->devices[i].name, name))
			return &snapshot->devices[i];
	return NULL;
}

static int resolve(const struct snapshot *snapshot, const struct ini *ini,
		   const struct ini_entry *entry, char path[PATH_MAX], struct error *error)
{
	if (!entry)
		return -1;
	if (!entry->value)
		return fail(error, "%s:%u: expected \"name = file\"", ini->path, entry->line);
	if (!snapshot_path(path, snapshot->folder, entry->value))
		return fail(error, "%s:%u: %s does not exist", ini->path, entry->line,
			    entry->value);
	return 0;
}

static int read_parts(struct snapshot *snapshot, const struct ini *top, struct error *error)
{
	char path[PATH_MAX];

	snapshot->devices = calloc(min_size(MAX_DEVICES, top->count) + 1, sizeof(struct device));
	if (!snapshot->devices)
		return fail(error, "out of memory");
	for (const struct ini_entry *entry = top->entries; entry < top->entries + top->count;
	     entry++) {
		if (strcasecmp(entry->section, "device_list") != 0)
			continue;
		if (snapshot->device_count == MAX_DEVICES)
			return fail(error, "%s lists over %d devices", top->path, MAX_DEVICES);

		struct device *device = &snapshot->devices[snapshot->device_count++];

		if (resolve(snapshot, top, entry, path, error) || device_read(device, path, error))
			return -1;
		if (device->role == DEVICE_CORE)
			device->tracer.cpu = snapshot->cpus++;
	}
	if (resolve(snapshot, top, ini_require(top, "trace", "metadata", error), path, error) ||
	    ini_read(&snapshot->metadata, path, error))
		return -1;

	const struct ini_entry *buffers =
		ini_require(&snapshot->metadata, "trace_buffers", "buffers", error);

	snapshot->buffers = buffers ? buffers->value : NULL;
	return buffers ? 0 : -1;
}

static void give_core(struct device *source, struct device *core)
{
	source->tracer.cpu = core->tracer.cpu;
	source->tracer.profile = core->tracer.profile;
	core->has_tracer = true;
}

static void pair_by_name(struct snapshot *snapshot)
{
	const struct ini *metadata = &snapshot->metadata;

	for (size_t i = 0; i < metadata->count; i++) {
		const struct ini_entry *entry = &metadata->entries[i];

		if (strcasecmp(entry->section, "core_trace_sources") != 0)
			continue;

		struct device *core = device_named(snapshot, entry->key);
		struct device *source = device_named(snapshot, entry->value);
		bool has_core = core && core->role == DEVICE_CORE;

		if (has_core && source)
			give_core(source, core);
		else
			event_consumer_warn(snapshot->consumer, ERROR_BAD_INPUT,
					    "%s:%u: no %s is named \"%s\"", metadata->path,
					    entry->line, has_core ? "device" : "core",
					    has_core && entry->value ? entry->value : entry->key);
	}
}

static struct device *first_spare_core(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].role == DEVICE_CORE && !snapshot->devices[i].has_tracer)
			return &snapshot->devices[i];
	return NULL;
}

/* A tracer takes its core's number. Those that name none take the spare cores in order. */
static void assign_cpus(struct snapshot *snapshot)
{
	bool has_cores = snapshot->cpus;

	pair_by_name(snapshot);
	for (size_t i = 0; i < snapshot->device_count; i++) {
		struct device *source = &snapshot->devices[i];

		if (source->role != DEVICE_TRACER || source->tracer.cpu != NO_CPU)
			continue;

		struct device *core = first_spare_core(snapshot);

		if (core)
			give_core(source, core);
		else
			source->tracer.cpu = snapshot->cpus++;
		if (has_cores)
			event_consumer_warn(
				snapshot->consumer, ERROR_BAD_INPUT,
				"[core_trace_sources] gives %s no core, so it is taken for "
				"CPU %d (%s)",
				source->name, source->tracer.cpu,
				core ? core->name : "after the last core");
	}
}

static int snapshot_start(struct source *source, struct event_consumer *consumer,
			  struct error *error)
{
	struct snapshot *snapshot = CONTAINER_OF(source, struct snapshot, source);

	snapshot->consumer = consumer;
	raw_settings_warn_unused(&snapshot->raw, "a snapshot", true, consumer);
	assign_cpus(snapshot);
	/* Often only one core lists shared memory, so each dump is first a fallback for all. */
	for (int is_own = 0; is_own < 2; is_own++) {
		for (size_t i = snapshot->device_count; i--;) {
			const struct device *device = &snapshot->devices[i];

			if (device_deliver_dumps(device, snapshot->folder,
						 is_own ? device->tracer.cpu : NO_CPU, consumer,
						 error))
				return -1;
		}
	}
	return raw_settings_deliver_images(&snapshot->raw, consumer, error);
}

static bool feeds(const struct snapshot *snapshot, const struct device *device, const char *buffer)
{
	const struct ini_entry *entry =
		ini_find(&snapshot->metadata, "source_buffers", device->name);

	if (entry)
		return !strcasecmp(entry->value, buffer);
	/* The section may be left out, when there is one buffer for all. */
	for (size_t i = 0; i < snapshot->metadata.count; i++)
		if (!strcasecmp(snapshot->metadata.entries[i].section, "source_buffers"))
			return false;
	return true;
}

/* Delivers the tracers that feed a buffer. Returns the CPU of one, or NO_CPU. */
static int32_t connect_tracers(struct snapshot *snapshot, const char *buffer)
{
	struct event_consumer *consumer = snapshot->consumer;
	const char *other_type = "not in [source_buffers]";
	int32_t cpu = NO_CPU;

	snapshot->sink++;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (!device_is_source(device) || !feeds(snapshot, device, buffer))
			continue;
		if (device->role != DEVICE_TRACER) {
			other_type = device->type;
			continue;
		}
		cpu = device->tracer.cpu;
		consumer->deliver(consumer, &(struct event){ .type = EVENT_TRACER,
							     .tracer = device->tracer });
		consumer->deliver(consumer, &(struct event){ .type = EVENT_ROUTE,
							     .route = { cpu, snapshot->sink,
									device->trace_id } });
	}
	if (cpu == NO_CPU)
		error_set(&snapshot->skipped,
			  "buffer %s holds no instruction trace: its source is %s", buffer,
			  other_type);
	return cpu;
}

static int deliver_buffer(struct snapshot *snapshot, const char *section, struct error *error)
{
	const struct ini *metadata = &snapshot->metadata;
	const struct ini_entry *name = ini_require(metadata, section, "name", error);
	const struct ini_entry *format = ini_find(metadata, section, "format");
	struct event event = { .type = EVENT_CHUNK, .chunk = { .pid = NO_TASK, .tid = NO_TASK } };
	char path[PATH_MAX];
	struct stat status;

	if (!name ||
	    resolve(snapshot, metadata, ini_require(metadata, section, "file", error), path, error))
		return -1;
	event.chunk.cpu = connect_tracers(snapshot, name->value);
	event.chunk.is_formatted = !format || !strcasecmp(format->value, "coresight");
	if (!event.chunk.is_formatted && strcasecmp(format->value, "source_data") != 0) {
		error_set(&snapshot->skipped,
			  "%s:%u: buffer %s is in a debug probe's format (%s); coretap reads "
			  "\"coresight\" and \"source_data\"",
			  metadata->path, format->line, name->value, format->value);
		event.chunk.cpu = NO_CPU;
	}
	if (event.chunk.cpu == NO_CPU)
		return 0;
	event.chunk.fd = file_open_regular(path, error);
	if (event.chunk.fd < 0)
		return -1;
	event.chunk.size = fstat(event.chunk.fd, &status) ? 0 : (uint64_t)status.st_size;
	snapshot->consumer->deliver(snapshot->consumer, &event);
	close(event.chunk.fd);
	return 0;
}

static enum source_state snapshot_step(struct source *source, unsigned wait_ms, struct error *error)
{
	struct snapshot *snapshot = CONTAINER_OF(source, struct snapshot, source);
	char *section = text_trim(strsep(&snapshot->buffers, ","));

	(void)wait_ms;
	if (*section && deliver_buffer(snapshot, section, error))
		return SOURCE_FAILED;
	if (snapshot->skipped.text[0])
		event_consumer_warn(snapshot->consumer, ERROR_BAD_INPUT, "%s",
				    snapshot->skipped.text);
	return snapshot->buffers ? SOURCE_RUNNING : SOURCE_FINISHED;
}

static void snapshot_free(struct source *source)
{
	struct snapshot *snapshot = CONTAINER_OF(source, struct snapshot, source);

	for (size_t i = 0; i < snapshot->device_count; i++)
		device_fini(&snapshot->devices[i]);
	free(snapshot->devices);
	ini_fini(&snapshot->metadata);
	free(snapshot);
}

struct source *snapshot_open(const char *ini_path, const struct raw_settings *raw,
			     struct error *error)
{
	static const struct source_ops ops = { .start = snapshot_start,
					       .step = snapshot_step,
					       .free = snapshot_free };
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	const char *slash = strrchr(ini_path, '/');
	struct ini top;

	if (!snapshot) {
		error_set(error, "out of memory");
		return NULL;
	}
	snapshot->source = (struct source){ .ops = &ops, .kind = "snapshot" };
	snapshot->raw = *raw;
	snprintf(snapshot->folder, sizeof(snapshot->folder), "%.*s",
		 slash ? (int)(slash - ini_path) : 1, slash ? ini_path : ".");

	bool is_read = !ini_read(&top, ini_path, error) && !read_parts(snapshot, &top, error);

	ini_fini(&top);
	if (is_read)
		return &snapshot->source;
	snapshot_free(&snapshot->source);
	return NULL;
}
