/*
 * Runs a thread an instruction at a time, feeding its CPU's trace unit and the truth. As in real
 * trace, instructions show only once an atom or an exception follows them; those before a gap do
 * not count. Most tests use flow.h, which is built on this.
 */
#ifndef TESTS_GENERATOR_CPU_H
#define TESTS_GENERATOR_CPU_H

#include "tests/generator/machine.h"

/* The instruction that the thread runs next. */
const struct gen_instruction *gen_fetch(const struct gen_thread *thread);

/*
 * Runs it. `taken` is for a conditional branch. `target` is for an indirect one; 0 makes ret and
 * eret go back to where they came from.
 */
void gen_step(struct gen_thread *thread, bool taken, uint64_t target);

/* An exception before the next instruction. With `handler` 0, the kernel is not traced. */
void gen_take_exception(struct gen_thread *thread, enum gen_exception type, uint64_t handler);

/* If the thread is running in traced user code, an interrupt takes it out. */
void gen_enter_kernel(struct gen_thread *thread);

/* An untraced kernel sends the thread to a signal handler, and later back to where it was. */
void gen_deliver_signal(struct gen_thread *thread, uint64_t handler);
void gen_return_from_signal(struct gen_thread *thread);

/* A traced kernel, just after an isb, switches threads: `to` goes on from where `from` is. */
void gen_switch_in_kernel(struct gen_thread *from, struct gen_thread *to);

/* Begins and ends a gap on the thread's CPU. The thread can run, untraced, within it. */
void gen_trace_off(struct gen_thread *thread);
void gen_trace_overflow(struct gen_thread *thread);
void gen_trace_on(struct gen_thread *thread);

/* A sync packet now. The thread must be just after a waypoint. */
void gen_trace_sync(struct gen_thread *thread);

/* For machine.c. */
void gen_cpu_cut_trace(struct gen_cpu *cpu);
void gen_push_link(struct gen_thread *thread, uint64_t address);

#endif
