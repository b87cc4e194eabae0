#include "ports/capture/snapshot_device.h"

#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "decode/model/registers.h"
#include "ports/capture/snapshot_path.h"
#include "ports/text/number.h"

static bool starts_with(const char *text, const char *prefix)
{
	return !strncasecmp(text, prefix, strlen(prefix));
}

static int number_in(const struct ini *ini, const struct ini_entry *entry, uint64_t *value,
		     struct error *error)
{
	if (entry && (!entry->value || !parse_number(entry->value, value)))
		return fail(error, "%s:%u: %s must be a number, such as 0x1000, not \"%s\"",
			    ini->path, entry->line, entry->key, entry->value ? entry->value : "");
	return 0;
}

/* Returns, in `is_etm4`, which family the registers are of. */
static int read_registers(struct device *device, bool *is_etm4, struct error *error)
{
	const struct ini *ini = &device->ini;

	for (const struct ini_entry *entry = ini->entries; entry < ini->entries + ini->count;
	     entry++) {
		char name[32];
		uint64_t value = 0;

		if (strcasecmp(entry->section, "regs") != 0)
			continue;
		/* A name may be followed by its address or size in brackets. */
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(entry->key, "( \t"), entry->key);

		bool is_id = !strcasecmp(name, "TRCTRACEIDR") || !strcasecmp(name, "ETMTRACEIDR");

		if (!is_id && !tracer_set_register(&device->tracer, name, 0))
			continue;
		if (number_in(ini, entry, &value, error))
			return -1;
		if (is_id)
			device->trace_id = value & 0x7f;
		tracer_set_register(&device->tracer, name, (uint32_t)value);
		*is_etm4 = starts_with(name, "TRC");
		device->role = DEVICE_TRACER;
	}
	return 0;
}

static int read_source(struct device *device, struct error *error)
{
	struct tracer *tracer = &device->tracer;
	bool is_etm4 = false;

	device->role = DEVICE_OTHER_SOURCE;
	if (read_registers(device, &is_etm4, error))
		return -1;
	if (is_etm4)
		tracer->protocol =
			devarch_is_ete(tracer->devarch) || starts_with(device->type, "ETE")
				? PROTOCOL_ETE
				: PROTOCOL_ETM4;
	else
		tracer->protocol = etmidr_is_ptm(tracer->idr[0]) ? PROTOCOL_PTM : PROTOCOL_ETM3;
	return 0;
}

static enum core_profile profile_of(const char *type)
{
	const char *dash = strrchr(type, '-');

	/* As in Cortex-M4 and ARMv8-R. Any other core is taken for an application processor. */
	if (dash && starts_with(dash, "-M"))
		return CORE_PROFILE_M;
	return dash && starts_with(dash, "-R") ? CORE_PROFILE_R : CORE_PROFILE_A;
}

int device_read(struct device *device, const char *path, struct error *error)
{
	*device = (struct device){ .tracer.cpu = NO_CPU };
	if (ini_read(&device->ini, path, error))
		return -1;

	const struct ini_entry *name = ini_require(&device->ini, "device", "name", error);
	const struct ini_entry *class = ini_find(&device->ini, "device", "class");
	const struct ini_entry *type = ini_find(&device->ini, "device", "type");

	if (!name)
		return -1;
	device->name = name->value;
	device->type = type ? type->value : "";
	if (class && !strcasecmp(class->value, "trace_source"))
		return read_source(device, error);
	if (class && !strcasecmp(class->value, "core")) {
		device->role = DEVICE_CORE;
		device->tracer.profile = profile_of(device->type);
	}
	return 0;
}

void device_fini(struct device *device)
{
	ini_fini(&device->ini);
}

static uint8_t spaces_of(const struct ini_entry *entry)
{
	static const struct {
		char name[7];
		uint8_t spaces;
	} known[] = {
		{ "S", SPACE_SECURE },
		{ "SP", SPACE_SECURE },
		{ "EL1S", SPACE_SECURE },
		{ "N", SPACE_NONSECURE },
		{ "NP", SPACE_NONSECURE },
		{ "EL1N", SPACE_NONSECURE },
		{ "H", SPACE_HYPERVISOR },
		{ "EL2", SPACE_HYPERVISOR },
		{ "EL3", SPACE_MONITOR },
		{ "EL2N", SPACE_HYPERVISOR | SPACE_NONSECURE },
		{ "EL2S", SPACE_HYPERVISOR | SPACE_SECURE },
	};

	for (size_t i = 0; entry && i < COUNT_OF(known); i++)
		if (!strcasecmp(entry->value, known[i].name))
			return known[i].spaces;
	return 0;
}

static int deliver_dump(const struct ini *ini, const char *section, const char *folder, int32_t cpu,
			struct event_consumer *consumer, struct error *error)
{
	const struct ini_entry *file = ini_require(ini, section, "file", error);
	const struct ini_entry *address = ini_require(ini, section, "address", error);
	struct event event = { .type = EVENT_MAPPING };
	struct mapping_event *dump = &event.mapping;
	char path[PATH_MAX];
	struct stat status;

	*dump = (struct mapping_event){
		.pid = NO_TASK, .kind = MAPPING_DUMP, .path = path, .cpu = cpu
	};
	if (!file || !address || number_in(ini, address, &dump->start, error) ||
	    number_in(ini, ini_find(ini, section, "length"), &dump->size, error) ||
	    number_in(ini, ini_find(ini, section, "offset"), &dump->offset, error))
		return -1;
	if (snapshot_path(path, folder, file->value) && !stat(path, &status)) {
		uint64_t available =
			(uint64_t)status.st_size - min64((uint64_t)status.st_size, dump->offset);

		dump->size = dump->size ? min64(dump->size, available) : available;
	} else if (!dump->size) {
		event_consumer_warn(consumer, ERROR_BAD_INPUT, "%s:%u: %s does not exist",
				    ini->path, file->line, path);
	}
	if (cpu != NO_CPU)
		dump->spaces = spaces_of(ini_find(ini, section, "space"));
	consumer->deliver(consumer, &event);
	return 0;
}

int device_deliver_dumps(const struct device *device, const char *folder, int32_t cpu,
			 struct event_consumer *consumer, struct error *error)
{
	enum { MAX_DUMPS = 1024 };
	const struct ini *ini = &device->ini;
	unsigned dumps = 0;

	/* Last to first, because where dumps overlap the earlier one counts. */
	for (size_t i = ini->count; i--;) {
		const char *section = ini->entries[i].section;

		if (!starts_with(section, "dump") || (i && ini->entries[i - 1].section == section))
			continue;
		if (++dumps > MAX_DUMPS)
			return fail(error, "%s has over %d dumps", ini->path, MAX_DUMPS);
		if (deliver_dump(ini, section, folder, cpu, consumer, error))
			return -1;
	}
	return 0;
}
