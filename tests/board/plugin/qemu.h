/* What the model uses of QEMU 7.2. Debian packages no header for it. */
#ifndef TESTS_BOARD_PLUGIN_QEMU_H
#define TESTS_BOARD_PLUGIN_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define QEMU_EXPORT __attribute__((visibility("default")))

enum { QEMU_NO_REGISTERS = 0, QEMU_INLINE_ADD = 0, QEMU_ANY_ACCESS = 3 };

typedef void qemu_translation_callback(uint64_t plugin, void *block);
typedef void qemu_execution_callback(unsigned cpu, void *data);
/* Runs just after the access. */
typedef void qemu_access_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);

/* Version 1 of the plugin interface, which QEMU's manual describes under "TCG Plugins". */
QEMU_EXPORT extern const int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translation_callback *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, qemu_execution_callback *callback, int flags,
					  void *data);
void qemu_plugin_register_vcpu_insn_exec_inline(void *instruction, int operation, void *counter,
						uint64_t amount);
void qemu_plugin_register_vcpu_mem_cb(void *instruction, qemu_access_callback *callback, int flags,
				      int accesses, void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
const void *qemu_plugin_insn_data(const void *instruction);
size_t qemu_plugin_insn_size(const void *instruction);
uint64_t qemu_plugin_insn_vaddr(const void *instruction);
void *qemu_plugin_insn_haddr(const void *instruction);
bool qemu_plugin_mem_is_store(uint32_t access);
void *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const void *hwaddr);
uint64_t qemu_plugin_hwaddr_phys_addr(const void *hwaddr);

/* Outside that interface, but exported for QEMU's own modules. */
enum { QEMU_VIRTUAL_CLOCK = 1, QEMU_TIMER_BYTES = 256 /* more than enough */ };

extern _Thread_local void *current_cpu;
void *qemu_get_cpu(int index);
void cpu_exit(void *cpu);    /* ends its turn */
void cpu_stop_current(void); /* the same, and it gets no more until cpu_resume() */
void cpu_dump_state(void *cpu, FILE *file, int flags);
void cpu_resume(void *cpu);
int64_t qemu_clock_get_ns(int clock);
void timer_init_full(void *timer, void *lists, int clock, int scale, int attributes,
		     void (*callback)(void *data), void *data);
void timer_mod_ns(void *timer, int64_t time);
/* Calls the function between turns. */
void async_run_on_cpu(void *cpu, void (*function)(void *cpu, void *data), void *data);

#endif
