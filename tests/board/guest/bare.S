/* A program with no C library or build ID. It prints a line, and runs exactly 2,009 instructions. */
	.text
	.globl	_start
	.type	_start, %function
_start:	mov	x0, #1
	adr	x1, line
	mov	x2, #5
	mov	x8, #64 /* write */
	svc	#0
	mov	x3, #1000
1:	subs	x3, x3, #1
	b.ne	1b
	mov	x0, #0
	mov	x8, #93 /* exit */
	svc	#0
	.size	_start, . - _start

line:	.ascii	"bare\n"
