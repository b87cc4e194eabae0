// Two functions, and a table for them in the form of Go 1.2, 1.16 or 1.20, by -DGO=2, 16 or 20.
	.text
	.globl	main
main:	mov	x19, x30
	bl	.Lsecond
	ret	x19
.Lsecond:
	nop
	ret
.Lend:

#if GO == 20
#define START(label) .long label - main
#define FIELD .long
#else
#define START(label) .quad label
#define FIELD .quad
#endif

	.section .go.buildinfo, "a"
	.quad	0
	.section SECTION, "aw"
	.balign	8
.Ltable:
#if GO == 2
	.long	0xfffffffb, 0x08040000
	.quad	2
#define NAMES .Ltable
#define RECORDS .Ltable
#else
	.long	MAGIC, 0x08040000
	.quad	2, 0
#if GO == 20
	.quad	main
#endif
	.quad	.Lnames - .Ltable, .Lpast - .Ltable, .Lpast - .Ltable, .Lpast - .Ltable, .Lindex - .Ltable
#define NAMES .Lnames
#define RECORDS .Lindex
#endif
.Lindex:
	START(main)
	FIELD	1f - RECORDS
	START(.Lsecond)
	FIELD	2f - RECORDS
	START(.Lend)
1:	START(main)
	.long	.Lnames - NAMES
2:	START(.Lsecond)
	.long	3f - NAMES
.Lnames:
	.asciz	"main.main"
3:	.asciz	"main.(*T).second"
.Lpast:
