// Calls main(argc), and exits with 0.
	.text
	.globl	_start
	.type	_start, %function
_start:	.cfi_startproc
	ldr	x0, [sp]
	bl	main
	mov	x0, #0
	mov	x8, #93
	svc	#0
	.cfi_endproc
	.size	_start, . - _start
