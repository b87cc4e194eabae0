#include "ports/capture/raw_settings.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/elf_file.h"
#include "decode/model/row.h"
#include "ports/text/number.h"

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

int raw_settings_deliver_images(const struct raw_settings *settings,
				struct event_consumer *consumer, struct error *error)
{
	for (const char *const *image = settings->images; raw_list_is_given(image); image++)
		if (deliver_image(consumer, *image, error))
			return -1;
	return 0;
}

void raw_settings_warn_unused(const struct raw_settings *settings, const char *kind,
			      bool uses_images, struct event_consumer *consumer)
{
	const struct {
		const char *option;
		bool is_unused;
	} options[] = {
		{ "--elf", raw_list_is_given(settings->images) && !uses_images },
		{ "--register", raw_list_is_given(settings->registers) },
		{ "--trace-id", raw_list_is_given(settings->trace_ids) },
		{ "--frames", settings->frames != FRAMES_AUTO },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].is_unused)
			event_consumer_warn(consumer, ERROR_BAD_INPUT,
					    "%s is ignored: it is for raw dumps, and this is %s",
					    options[i].option, kind);
}
