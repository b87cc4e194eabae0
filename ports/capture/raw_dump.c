/* A sink's bytes in a file, with all else given by the user. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/image/elf_file.h"
#include "decode/model/registers.h"
#include "decode/model/row.h"
#include "ports/capture/capture.h"
#include "ports/capture/raw_survey.h"
#include "ports/text/number.h"
#include "ports/text/text_file.h"

struct raw_dump {
	struct source source;
	struct event_consumer *consumer;
	int fd;
	struct raw_settings settings;
	struct raw_survey survey;
	struct tracer tracer;
	int32_t cpu_of[TRACE_IDS];
	int32_t cpus;
};

typedef int item_taker(struct raw_dump *dump, const char *name, const char *value,
		       struct error *error);

/* Splits lists of NAME=VALUE or VALUE; the name is NULL for the latter. */
static int take_items(struct raw_dump *dump, const char *const *lists, item_taker *take,
		      struct error *error)
{
	int result = 0;

	for (; !result && lists && *lists; lists++) {
		char *copy = strdup(*lists), *rest = copy;

		for (char *item; !result && (item = strsep(&rest, ","));) {
			char *name = strchr(item, '=') ? text_trim(strsep(&item, "=")) : NULL;

			result = take(dump, name, text_trim(item), error);
		}
		free(copy);
	}
	return result;
}

static int add_trace_id(struct raw_dump *dump, const char *cpu_text, const char *id_text,
			struct error *error)
{
	uint64_t id, cpu = (uint64_t)dump->cpus;

	if (!parse_number(id_text, &id) || !trace_id_is_valid(id))
		return fail(error, "--trace-id: \"%s\" is not from 0x01 to 0x6f", id_text);
	if (cpu_text && (!parse_number(cpu_text, &cpu) || cpu >= MAX_CPUS))
		return fail(error, "--trace-id: \"%s\" is not a CPU number", cpu_text);
	dump->cpu_of[id] = (int32_t)cpu;
	dump->cpus++;
	return 0;
}

static int set_register(struct raw_dump *dump, const char *name, const char *text,
			struct error *error)
{
	struct tracer *tracer = &dump->tracer;
	uint64_t value;

	if (!name || !parse_number(text, &value) || value > UINT32_MAX)
		return fail(
			error,
			"--register: expected NAME=NUMBER, such as TRCCONFIGR=0xc1, not \"%s%s%s\"",
			name ? name : "", name ? "=" : "", text);
	if (!strcasecmp(name, "TRCTRACEIDR") || !strcasecmp(name, "ETMTRACEIDR"))
		return add_trace_id(dump, NULL, text, error);
	if (strcasecmp(name, "TRCAUTHSTATUS") != 0 &&
	    !tracer_set_register(tracer, name, (uint32_t)value))
		return fail(error,
			    "--register: %s is not one of TRCCONFIGR, TRCIDR0 to TRCIDR13, "
			    "TRCDEVARCH, ETMCR, ETMIDR and ETMCCER",
			    name);
	if (!strncasecmp(name, "ETM", 3))
		tracer->protocol = etmidr_is_ptm(tracer->idr[0]) ? PROTOCOL_PTM : PROTOCOL_ETM3;
	else if (devarch_is_ete(tracer->devarch))
		tracer->protocol = PROTOCOL_ETE;
	return 0;
}

/* The address is where the file's first byte is: an ELF file's, or else a copy of memory's. */
static int deliver_image(struct event_consumer *consumer, const char *argument, struct error *error)
{
	const char *at = strrchr(argument, '@');
	struct event event = { .type = EVENT_MAPPING };
	struct mapping_event *mapping = &event.mapping;
	char path[NAME_MAX_BYTES];
	struct elf_file elf;
	struct stat status;
	uint64_t address = 0;
	bool has_address = at && parse_number(at + 1, &address);

	snprintf(path, sizeof(path), "%.*s",
		 (int)(has_address ? (size_t)(at - argument) : strlen(argument)), argument);

	int fd = file_open_regular(path, error);

	if (fd < 0)
		return fail_within(error, "--elf");

	bool is_elf = !elf_file_read(&elf, fd, error);

	*mapping =
		(struct mapping_event){ .pid = NO_TASK,
					.kind = MAPPING_DUMP,
					.path = path,
					.cpu = NO_CPU,
					.start = address,
					.size = fstat(fd, &status) ? 0 : (uint64_t)status.st_size };
	close(fd);
	if (!is_elf && !has_address)
		return fail_within(error, "--elf %s", path);
	if (!is_elf)
		consumer->deliver(consumer, &event);
	for (unsigned i = 0; is_elf && i < elf.segment_count; i++) {
		mapping->kind = MAPPING_ELF;
		mapping->offset = has_address ? address - elf.base : 0;
		mapping->start = elf.segments[i].address + mapping->offset;
		mapping->size = elf.segments[i].size;
		consumer->deliver(consumer, &event);
	}
	return 0;
}

static int raw_start(struct source *source, struct event_consumer *consumer, struct error *error)
{
	struct raw_dump *dump = CONTAINER_OF(source, struct raw_dump, source);
	const char *const *images = dump->settings.images;

	dump->consumer = consumer;
	if (!dump->settings.registers || !*dump->settings.registers)
		event_consumer_warn(consumer, ERROR_BAD_INPUT,
				    "read as a raw dump from a Cortex-A53's ETMv4; give --register "
				    "if the tracer differs");
	if (!images || !*images)
		event_consumer_warn(consumer, ERROR_BAD_INPUT,
				    "a raw dump names no code; give --elf FILE@ADDRESS");
	for (; images && *images; images++)
		if (deliver_image(consumer, *images, error))
			return -1;
	for (unsigned id = 0; id < TRACE_IDS; id++) {
		if (dump->cpu_of[id] == NO_CPU)
			continue;
		dump->tracer.cpu = dump->cpu_of[id];
		consumer->deliver(consumer,
				  &(struct event){ .type = EVENT_TRACER, .tracer = dump->tracer });
		consumer->deliver(consumer,
				  &(struct event){ .type = EVENT_ROUTE,
						   .route = { dump->tracer.cpu, 0, (uint8_t)id } });
	}
	return 0;
}

static enum source_state raw_step(struct source *source, unsigned wait_ms, struct error *error)
{
	struct raw_dump *dump = CONTAINER_OF(source, struct raw_dump, source);
	struct event event = { .type = EVENT_CHUNK };

	(void)wait_ms;
	(void)error;
	event.chunk = (struct chunk){ .cpu = NO_CPU,
				      .pid = NO_TASK,
				      .tid = NO_TASK,
				      .is_formatted = dump->survey.is_formatted,
				      .size = dump->survey.size,
				      .fd = dump->fd,
				      .outlives_delivery = true };
	dump->consumer->deliver(dump->consumer, &event);
	return SOURCE_FINISHED;
}

static void raw_free(struct source *source)
{
	struct raw_dump *dump = CONTAINER_OF(source, struct raw_dump, source);

	close(dump->fd);
	free(dump);
}

static int describe(struct raw_dump *dump, struct error *error)
{
	struct raw_survey *survey = &dump->survey;

	for (size_t id = 0; id < TRACE_IDS; id++)
		dump->cpu_of[id] = NO_CPU;
	if (take_items(dump, dump->settings.registers, set_register, error) ||
	    take_items(dump, dump->settings.trace_ids, add_trace_id, error) ||
	    tracer_check(&dump->tracer, error))
		return -1;
	if (raw_survey(survey, dump->fd, tracer_sync_zeros(&dump->tracer)))
		return fail(error, "out of memory");
	if (!survey->size)
		return fail(error, "the file is empty");
	if (!survey->has_sync)
		return fail(error, "not a perf.data, and as a raw dump it has no sync packet");
	dump->source.bytes_total = survey->size;
	if (dump->cpus)
		return 0;
	/* Without a word from the user, CPUs are numbered in the order of their IDs. */
	for (size_t id = 1; id < TRACE_IDS; id++)
		if (survey->is_formatted ? survey->has_id[id] : id == 1)
			dump->cpu_of[id] = dump->cpus++;
	return 0;
}

struct source *raw_dump_open(int fd, const struct raw_settings *settings, struct error *error)
{
	static const struct source_ops ops = { .start = raw_start,
					       .step = raw_step,
					       .free = raw_free };
	static const struct tracer cortex_a53 = { .protocol = PROTOCOL_ETM4,
						  .idr = { 0x28000ea1, 0x4100f403, 0x488 } };
	struct raw_dump *dump = malloc(sizeof(*dump));

	if (!dump) {
		close(fd);
		error_set(error, "out of memory");
		return NULL;
	}
	*dump = (struct raw_dump){ .source = { .ops = &ops, .kind = "raw" },
				   .fd = fd,
				   .settings = *settings,
				   .tracer = cortex_a53 };
	if (!describe(dump, error))
		return &dump->source;
	raw_free(&dump->source);
	return NULL;
}
