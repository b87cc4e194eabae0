/*
 * GNU ld pads the file until RELRO ends on a boundary of the largest page, which is 64 KiB on arm64.
 * This gives the constants, the start-up code's unwind tables, the PLT's relocations and the imported
 * names a read-only segment after that boundary, so they cause no padding.
 */
SECTIONS
{
	.rodata ALIGN(__bss_start + CONSTANT(MAXPAGESIZE), 16) : { *(.rodata .rodata.*) }
	.eh_frame_hdr : { *(.eh_frame_hdr) }
	.eh_frame : { KEEP(*(.eh_frame)) }
	.rela.plt : { *(.rela.plt) }
	.dynstr : { *(.dynstr) }
	.gnu.version : { *(.gnu.version) }
	.gnu.hash : { *(.gnu.hash) }
	.gnu.version_r : { *(.gnu.version_r) }
}
INSERT AFTER .bss;
