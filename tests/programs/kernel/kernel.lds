/* As on x86 before Linux 6.15, per-CPU variables lie at offsets from 0. */
SECTIONS
{
    .data..percpu 0 : { *(.data..percpu) }
    . = KERNEL_START;
    .text : { _text = .; _stext = .; *(.text) *(.text.*) }
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    . = ALIGN(4096);
    .data : { *(.data) *(.bss) }
}
