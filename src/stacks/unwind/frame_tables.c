#include "stacks/unwind/frame_tables.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define OPEN_TABLES_MAX 512
#define ENTRY_BYTES 96

#if defined(__aarch64__)
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_X86_64
#endif

/* .eh_frame_hdr, in the one encoding that linkers write. */
struct function_index {
    uint8_t version;
    uint8_t encodings[3];
    int32_t eh_frame;
    uint32_t count;
    struct {
        int32_t start;
        int32_t rules;
    } functions[];
};

struct frame_table {
    Elf *elf;
    uint64_t entry;
    Dwarf_CFI *eh_frame;
    bool has_tried_debug_frame;
    Dwarf *dwarf;
    const struct function_index *index;
    uint64_t index_address;
    size_t function_count;
};

static void close_all(struct frame_tables *tables)
{
    VECTOR_EACH(slot, &tables->by_binary) {
        struct frame_table *table = *slot;
        if (!table)
            continue;
        dwarf_cfi_end(table->eh_frame);
        dwarf_end(table->dwarf);
        elf_end(table->elf);
        free(table);
        *slot = NULL;
    }
    tables->open_count = 0;
}

void frame_tables_free(struct frame_tables *tables)
{
    close_all(tables);
    free(tables->by_binary.items);
}

static void find_index(struct frame_table *table)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(table->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset % _Alignof(struct function_index))
            continue;
        Elf_Data *data =
            elf_getdata_rawchunk(table->elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        const struct function_index *index = data && data->d_size >= sizeof *index ? data->d_buf : NULL;
        if (!index || index->encodings[1] != DW_EH_PE_udata4 ||
            index->encodings[2] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
            continue;
        table->index = index;
        table->index_address = segment.p_vaddr;
        table->function_count =
            min_u64(index->count, (data->d_size - sizeof *index) / sizeof *index->functions);
    }
}

static struct frame_table *table_of(struct frame_tables *tables, struct binary *binary)
{
    struct frame_table **slot = VECTOR_AT(&tables->by_binary, binary->number);
    if (*slot)
        return *slot;
    if (tables->open_count == OPEN_TABLES_MAX)
        close_all(tables);
    tables->open_count++;
    struct frame_table *table = *slot = heap_zeroed(1, sizeof *table);
    table->elf = binary_open(binary);
    const Elf64_Ehdr *header = elf64_getehdr(table->elf);
    if (!header || header->e_machine != MACHINE) {
        table->has_tried_debug_frame = true;
        return table;
    }
    /* Older linkers give a library's first function as its entry. */
    if (!strstr(binary->name, ".so") || text_starts_with(binary->name, "ld-") ||
        strcmp(binary->name, "libc.so") == 0)
        table->entry = header->e_entry;
    table->eh_frame = dwarf_getcfi_elf(table->elf);
    find_index(table);
    return table;
}

/* libdw would decompress every section that it knows, so the others are hidden from it. */
static Dwarf *open_debug_frame(Elf *elf)
{
    size_t names = 0;
    bool has_one = false;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strstr(name, "debug_frame")) {
            has_one = true;
        } else if (name && strstr(name, "debug_")) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return has_one ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

Dwarf_Frame *frame_tables_find(struct frame_tables *tables, struct binary *binary, uint64_t address)
{
    struct frame_table *table = table_of(tables, binary);
    Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(table->eh_frame, address, &frame) == 0)
        return frame;
    if (!table->has_tried_debug_frame)
        table->dwarf = open_debug_frame(table->elf);
    table->has_tried_debug_frame = true;
    return dwarf_cfi_addrframe(dwarf_getcfi(table->dwarf), address, &frame) == 0 ? frame : NULL;
}

bool frame_tables_function(struct frame_tables *tables, struct binary *binary, uint64_t address,
                           uint64_t *start, uint64_t *end)
{
    const struct frame_table *table = table_of(tables, binary);
    size_t low = 0;
    for (size_t high = table->function_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->index_address + table->index->functions[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    if (!low || table->dwarf)
        return false;
    *start = table->index_address + table->index->functions[low - 1].start;
    *end =
        low < table->function_count ? table->index_address + table->index->functions[low].start : UINT64_MAX;
    return true;
}

bool frame_tables_is_entry(struct frame_tables *tables, struct binary *binary, uint64_t address)
{
    uint64_t entry = table_of(tables, binary)->entry;
    return entry && address - entry < ENTRY_BYTES;
}
