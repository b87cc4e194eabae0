/*
 * GNU ld pads the file until RELRO ends on a boundary of the largest page, which is 64 KiB on arm64.
 * This gives the constants a read-only segment after that boundary, so they cause no padding.
 */
SECTIONS
{
	.rodata ALIGN(ADDR(.bss) + CONSTANT(MAXPAGESIZE), 16) : { *(.rodata .rodata.*) }
}
INSERT AFTER .bss;
