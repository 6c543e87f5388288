/* Joins the objects of libergon.a into one, with the bounds that image_static.c needs. */
SECTIONS
{
    .text 0 : { own_text = .; *(.text .text.*) own_text_end = .; }
    .rodata 0 : { own_rodata = .; *(.rodata .rodata.*) own_rodata_end = .; }
    .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
    .data 0 : { own_data = .; *(.data .data.*) own_data_end = .; }
    .bss 0 : { own_bss = .; *(.bss .bss.*) own_bss_end = .; }
}
