// Routines with several names, and with labels that have no type or size.
	.macro	function binding, name
	\binding \name
	.type	\name, %function
\name:
	.endm

	.text
	function .globl, main
	mov	x19, x30
	bl	release
	bl	put
	bl	find
	bl	untyped
	bl	after_sized
within_sized:
	ret	x19
	.size	main, . - main

after_sized:
	mov	x1, #3
loop:	subs	x1, x1, #1
	b.ne	loop
	ret

	function .globl, crelease
	function .globl, __libc_release
	function .globl, release
	function .local, rel
	ret

	function .globl, __put
	function .weak, put
	ret

	function .weak, seek
	function .globl, find
	ret

	.globl	untyped
untyped:
	mov	x20, x30
	bl	called
	cbnz	x20, jumped_to
	brk	#0
	ret
jumped_to:
	ret	x20
called:	ret
