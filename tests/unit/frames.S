/* For test_frame_rules.c: functions whose unwind entries are written out, at known addresses. */
	.text
	.globl _start
_start:	.cfi_startproc
	.cfi_undefined x30
	bl saver		/* 00 */
	.cfi_endproc

saver:	.cfi_startproc
	.cfi_negate_ra_state
	sub sp, sp, 4000	/* 04 */
	.cfi_def_cfa_offset 4000
	stp x19, x30, [sp, 16]	/* 08 */
	.cfi_offset x30, -3976
	cbz x0, 1f		/* 0c */
	.cfi_remember_state
	ldp x19, x30, [sp, 16]	/* 10 */
	.cfi_restore x30
	add sp, sp, 4000	/* 14 */
	.cfi_def_cfa_offset 0
	ret			/* 18 */
1:	.cfi_restore_state
	bl grower		/* 1c */
	.cfi_endproc

grower:	.cfi_startproc
	stp x29, x30, [sp, -32]! /* 20 */
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
	mov x29, sp		/* 24 */
	.cfi_def_cfa_register x29
	mov x9, x30		/* 28 */
	.cfi_register x30, x9
	nop			/* 2c */
	.cfi_endproc

	nop			/* 30, which has no entry */
