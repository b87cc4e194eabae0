#include "tests/generator/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void gen_save_dump(const struct gen_machine *machine, unsigned sink, const char *path)
{
	struct gen_formatter dump = { 0 };

	for (size_t i = 0; i < machine->record_count; i++) {
		const struct gen_record *record = &machine->records[i];

		if (record->type != GEN_RECORD_TRACE || record->cpu->sink != sink)
			continue;
		if (dump.out.size && !machine->options.unformatted)
			gen_formatter_barrier(&dump);
		gen_put(&dump.out, record->trace.data, record->trace.size);
	}
	gen_save(&dump.out, "%s", path);
	gen_bytes_fini(&dump.out);
}

static void save_core(const struct gen_machine *machine, const struct gen_cpu *cpu,
		      const char *core_type, const char *folder)
{
	const struct gen_space *spaces[] = { &machine->kernel, &machine->first_thread->space };
	struct gen_bytes ini = { 0 };
	unsigned dumps = 0;

	gen_put_text(&ini, "[device]\nname=cpu_%u\nclass=core\ntype=%s\n\n[regs]\nPC(size:64)=0\n",
		     cpu->number, core_type);
	for (size_t i = 0; i < GEN_LENGTH(spaces); i++) {
		for (size_t at = 0; at < spaces[i]->count; at++) {
			const struct gen_mapping *mapping = &spaces[i]->mappings[at];
			const struct gen_image *image = mapping->image;

			if (image->unreadable)
				continue;
			gen_put_text(&ini,
				     "\n[dump%u]\nfile=%s.bin\naddress=0x%" PRIX64
				     "\nlength=0x%zX\n",
				     ++dumps, basename(image->path), image->address + mapping->bias,
				     image->code.size);
			gen_save(&image->code, "%s/%s.bin", folder, basename(image->path));
		}
	}
	gen_save(&ini, "%s/cpu_%u.ini", folder, cpu->number);
	gen_bytes_fini(&ini);
}

static void save_armv7_trace_unit(const struct gen_cpu *cpu, const char *folder)
{
	struct gen_armv7_registers registers =
		gen_armv7_registers_for(cpu->armv7.protocol, &cpu->encoder.options);
	struct gen_bytes ini = { 0 };

	gen_put_text(&ini,
		     "[device]\nname=ETM_%u\nclass=trace_source\ntype=%s\n\n[regs]\n"
		     "ETMCR=%#x\nETMCCER=%#x\nETMIDR=%#x\nETMTRACEIDR=%#x\n",
		     cpu->number, cpu->armv7.protocol == GEN_PTM ? "PTM1.1" : "ETM3.5",
		     registers.etmcr, registers.etmccer, registers.etmidr, cpu->trace_id);
	gen_save(&ini, "%s/etm_%u.ini", folder, cpu->number);
	gen_bytes_fini(&ini);
}

static void save_trace_unit(const struct gen_cpu *cpu, const char *folder)
{
	struct gen_registers registers = gen_registers_for(&cpu->encoder.options);
	struct gen_bytes ini = { 0 };

	gen_put_text(&ini, "[device]\nname=ETM_%u\nclass=trace_source\ntype=%s\n\n[regs]\n",
		     cpu->number, cpu->encoder.options.ete ? "ETE" : "ETM4");
	gen_put_text(&ini, "TRCCONFIGR(0x004)=0x%08X\nTRCTRACEIDR(0x010)=0x%08X\n",
		     registers.configr, cpu->trace_id);
	gen_put_text(&ini, "TRCIDR0(0x078)=0x%08X\nTRCIDR1(0x079)=0x%08X\n", registers.idr0,
		     registers.idr1);
	gen_put_text(&ini, "TRCIDR2(0x07A)=0x%08X\nTRCIDR8(0x060)=0x%08X\n", registers.idr2,
		     registers.idr8);
	if (cpu->encoder.options.ete)
		gen_put_text(&ini, "TRCDEVARCH=0x%08X\n", registers.devarch);
	gen_save(&ini, "%s/etm_%u.ini", folder, cpu->number);
	gen_bytes_fini(&ini);
}

/* Sinks are numbered from 0 without holes. */
static void save_buffers(const struct gen_machine *machine, struct gen_bytes *ini,
			 const char *folder)
{
	unsigned last = 0;

	for (size_t i = 0; i < machine->cpu_count; i++)
		last = machine->cpus[i]->sink > last ? machine->cpus[i]->sink : last;
	gen_put_text(ini, "[trace_buffers]\nbuffers=");
	for (unsigned sink = 0; sink <= last; sink++)
		gen_put_text(ini, "buffer%u%s", sink, sink < last ? "," : "\n");
	for (unsigned sink = 0; sink <= last; sink++) {
		char *path = gen_format("%s/trace%u.bin", folder, sink);

		gen_put_text(ini, "\n[buffer%u]\nname=ETB_%u\nfile=%s\nformat=%s\n", sink, sink,
			     basename(path),
			     machine->options.unformatted ? "source_data" : "coresight");
		gen_save_dump(machine, sink, path);
		free(path);
	}
}

void gen_save_snapshot(const struct gen_machine *machine, const char *core_type, const char *folder)
{
	struct gen_bytes top = { 0 }, trace = { 0 }, sources = { 0 };

	save_buffers(machine, &trace, folder);
	gen_put_text(&top, "[snapshot]\nversion=1.0\n\n[device_list]\n");
	gen_put_text(&trace, "\n[source_buffers]\n");
	gen_put_text(&sources, "\n[core_trace_sources]\n");
	for (size_t i = 0; i < machine->cpu_count; i++) {
		const struct gen_cpu *cpu = machine->cpus[i];

		save_core(machine, cpu, core_type, folder);
		if (cpu->armv7.protocol)
			save_armv7_trace_unit(cpu, folder);
		else
			save_trace_unit(cpu, folder);
		gen_put_text(&top, "device%zu=cpu_%u.ini\ndevice%zu=etm_%u.ini\n", 2 * i,
			     cpu->number, 2 * i + 1, cpu->number);
		gen_put_text(&trace, "ETM_%u=ETB_%u\n", cpu->number, cpu->sink);
		gen_put_text(&sources, "cpu_%u=ETM_%u\n", cpu->number, cpu->number);
	}
	gen_put_text(&top, "\n[trace]\nmetadata=trace.ini\n");
	gen_put(&trace, sources.data, sources.size);
	gen_save(&top, "%s/snapshot.ini", folder);
	gen_save(&trace, "%s/trace.ini", folder);
	gen_bytes_fini(&top);
	gen_bytes_fini(&trace);
	gen_bytes_fini(&sources);
}
