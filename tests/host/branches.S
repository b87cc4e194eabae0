// A program whose branches are known. With an argument it also calls `optional`.
	.macro	function name
	.text
	.globl	\name
	.type	\name, %function
\name:
	.endm

	function _start
	ldr	x19, [sp]
	bl	count_down
	cmp	x19, #1
	b.eq	1f		// by the argument
	bl	optional
1:	mov	x0, #0
	mov	x8, #93
	svc	#0
	.size	_start, . - _start

	function count_down
	mov	x0, #10
1:	cbz	x0, 3f		// only falls through
	cbnz	x0, 2f		// only taken
	tbz	x0, #0, 3f	// never reached
2:	subs	x0, x0, #1
	csel	x1, x0, xzr, ne
	b.ne	1b		// both ways
3:	ret
	.word	0x54000020	// data, though it reads as b.eq
	.size	count_down, . - count_down

	function optional
	tbnz	x19, #1, 1f; cbz x19, 1f // two on a line
	.rept	20
	nop
	.endr
1:	ret
	.size	optional, . - optional

	function unused
	cbz	x0, 1f		// in a function that never runs
1:	ret
	.size	unused, . - unused
