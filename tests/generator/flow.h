/* Describes a thread's way through its code. */
#ifndef TESTS_GENERATOR_FLOW_H
#define TESTS_GENERATOR_FLOW_H

#include "tests/generator/cpu.h"

/*
 * Follows words separated by spaces. The thread passes by itself through plain instructions,
 * direct jumps and calls, and returns; a word decides what the code does not.
 *
 *   @LABEL           go on from LABEL, after a gap
 *   T  N             run to the next conditional branch and take it, or not
 *   >LABEL           run to the next br or blr, and go to LABEL
 *   <LABEL           run to the next ret or eret, and go to LABEL instead of back
 *   LABEL            run until LABEL is next
 *   +COUNT           run COUNT instructions
 *   !irq  !fault     an exception that an untraced kernel handles
 *   !irq>LABEL       the same (also !fault>LABEL), with a traced handler at LABEL
 *   !signal>LABEL    a signal with its handler; !sigreturn goes back to where it came
 *   !off  !overflow  a gap, in which the flow goes on untraced until !on
 *   !sync            a periodic sync packet
 *   !sleep           the thread leaves its CPU idle, until it next runs
 *   !drain           the end of a trace record, and a gap
 *   ( WORDS )        a group
 *
 * Any word, or a group's ')', may end in *COUNT to repeat it: "@main ( T*3 N >work )*10".
 */
void gen_run(struct gen_thread *thread, const char *flow);

#endif
