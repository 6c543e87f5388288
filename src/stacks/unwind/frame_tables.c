#include "stacks/unwind/frame_tables.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "stacks/binaries/elf_file.h"

#define OPEN_TABLES_MAX 512
#define ENTRY_BYTES 96

#if defined(__aarch64__)
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_X86_64
#endif

struct frame_table {
    Elf *elf;
    uint64_t entry;
    struct {
        uint64_t start;
        uint64_t size;
    } variables[2];
    Dwarf_CFI *eh_frame;
    bool has_tried_debug_frame;
    Dwarf *dwarf;
};

static void close_table(struct frame_tables *tables, struct frame_table **slot)
{
    struct frame_table *table = *slot;
    if (!table)
        return;
    dwarf_cfi_end(table->eh_frame);
    dwarf_end(table->dwarf);
    elf_end(table->elf);
    free(table);
    *slot = NULL;
    tables->open_count--;
}

static void close_all(struct frame_tables *tables)
{
    VECTOR_EACH(slot, &tables->by_binary)
        close_table(tables, slot);
}

void frame_tables_close(struct frame_tables *tables, const struct binary *binary)
{
    close_table(tables, VECTOR_AT(&tables->by_binary, binary->number));
}

void frame_tables_free(struct frame_tables *tables)
{
    close_all(tables);
    free(tables->by_binary.items);
}

/* libdw misses an index that follows .eh_frame, as gold's does, and would read every entry instead. Without
 * that section it goes by the program headers, which lead it to the index. */
static void reveal_index(Elf *elf)
{
    Elf_Scn *frames = NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_file_section_name(elf, &header) : "";
        if (strcmp(name, ".eh_frame") == 0)
            frames = section;
        if (strcmp(name, ".eh_frame_hdr") == 0 && gelf_getshdr(frames, &header)) {
            header.sh_name = 0;
            gelf_update_shdr(frames, &header);
        }
    }
}

static void find_variables(struct frame_table *table)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(table->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_WRITE))
            continue;
        const char *name = elf_file_section_name(table->elf, &header);
        bool is_zeroed = strcmp(name, ".bss") == 0;
        if (is_zeroed || strcmp(name, ".data") == 0) {
            table->variables[is_zeroed].start = header.sh_addr;
            table->variables[is_zeroed].size = header.sh_size;
        }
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
    find_variables(table);
    reveal_index(table->elf);
    table->eh_frame = dwarf_getcfi_elf(table->elf);
    return table;
}

/* libdw would decompress every section that it knows, so the others are hidden from it. */
static Dwarf *open_debug_frame(Elf *elf)
{
    bool has_one = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_file_section_name(elf, &header) : "";
        if (strstr(name, "debug_frame")) {
            has_one = true;
        } else if (strstr(name, "debug_")) {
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
                           struct function_bounds *bounds)
{
    struct known_function *known = &tables->functions[hash_u64(address) % KNOWN_FUNCTIONS];
    if (known->binary != binary || known->address != address)
        *known = (struct known_function){
            binary, address, function_bounds_before(binary, table_of(tables, binary)->elf, address)};
    *bounds = known->bounds;
    return address < bounds->end;
}

bool frame_tables_is_variable(struct frame_tables *tables, struct binary *binary, uint64_t address)
{
    const struct frame_table *table = table_of(tables, binary);
    return address - table->variables[0].start < table->variables[0].size ||
           address - table->variables[1].start < table->variables[1].size;
}

bool frame_tables_is_entry(struct frame_tables *tables, struct binary *binary, uint64_t address)
{
    uint64_t entry = table_of(tables, binary)->entry;
    return entry && address - entry < ENTRY_BYTES;
}
