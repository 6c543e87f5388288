#include "stacks/symbols/line_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stacks/binaries/elf_file.h"
#include "stacks/symbols/die.h"

struct line_row {
    uint64_t address;
    uint32_t line; /* 0 after the end of a sequence */
    uint32_t file;
};

/* Drops each . and DIRECTORY/.., so that a header has one name whichever unit includes it. */
static void normalise(char *path)
{
    char *first = path + (*path == '/');
    char *out = first;
    for (const char *at = first; *at;) {
        size_t length = strcspn(at, "/");
        length += at[length] == '/';
        if (text_starts_with(at, "../") && out > first) {
            for (out--; out > first && out[-1] != '/';)
                out--;
        } else if (*at != '/' && !text_starts_with(at, "./")) {
            out = (char *)memmove(out, at, length) + length;
            first = text_starts_with(out - length, "../") ? out : first;
        }
        at += length;
    }
    *out = '\0';
}

static void read_files(struct line_table *table, Dwarf_Die *unit, struct string_set *paths)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(unit, &files, &count))
        return;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &(Dwarf_Attribute){0}));
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        if (!name)
            continue;
        /* libdw has joined a file to its own directory, which may be the unit's. */
        bool is_whole = name[0] == '/' || !directory || text_starts_with(name, directory);
        AUTO_FREE char *path =
            is_whole ? heap_copy(name, strlen(name)) : heap_format("%s/%s", directory, name);
        normalise(path);
        *VECTOR_AT(&table->files, i) = string_set_keep(paths, path);
    }
}

/* A linker leaves the rows of a function that it dropped, and starts them at address 0. libdw sorts all rows
 * by address, which mixes those of a large one with real code's. So before it reads them, this moves them
 * above all code, in our private mapping of the file. */
static void move_dropped_rows(Dwarf_Die *unit)
{
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
    const Elf_Data *data = elf_getdata(elf_file_debug_section(elf, "line"), NULL);
    uint64_t start = die_number(unit, DW_AT_stmt_list);
    uint64_t end = start + 4 + elf_file_word_at(data, start);
    uint64_t header_length_at = start + ((uint16_t)elf_file_word_at(data, start + 4) >= 5 ? 8 : 6);
    uint64_t program = header_length_at + 4 + elf_file_word_at(data, header_length_at);
    uint8_t width = 0;
    if (!data || !data->d_buf || program >= end || end > data->d_size ||
        !dwarf_diecu(unit, &(Dwarf_Die){0}, &width, NULL) || (width != 4 && width != 8))
        return;
    const uint8_t set_to_zero[3 + 8] = {0, 1 + width, DW_LNE_set_address};
    uint8_t *bytes = data->d_buf;
    uint8_t *at = memmem(bytes + program, end - program, set_to_zero, 3 + width);
    uintptr_t page = (uintptr_t)at & -(uintptr_t)getpagesize();
    if (!at || mprotect((void *)page, (uintptr_t)(bytes + end) - page, PROT_READ | PROT_WRITE) != 0)
        return;
    for (; at; at = memmem(at, (size_t)(bytes + end - at), set_to_zero, 3 + width)) {
        at += 3 + width;
        at[-1] = 0xf0;
    }
}

size_t line_table_read(struct line_table *table, Dwarf_Die *unit, struct string_set *paths)
{
    Dwarf_Lines *lines;
    size_t count;
    move_dropped_rows(unit);
    if (dwarf_getsrclines(unit, &lines, &count))
        return 0;
    read_files(table, unit, paths);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool is_end;
        int number;
        size_t file;
        if (dwarf_lineaddr(line, &address) || dwarf_lineendsequence(line, &is_end) ||
            dwarf_lineno(line, &number) || dwarf_line_file(line, &(Dwarf_Files *){0}, &file))
            continue;
        struct line_row row = {address, is_end ? 0 : (uint32_t)number, (uint32_t)file};
        /* Of several rows for an address, the last has its instruction. */
        table->rows.count -= table->rows.count && table->rows.items[table->rows.count - 1].address == address;
        const struct line_row *last = table->rows.count ? &table->rows.items[table->rows.count - 1] : NULL;
        if (!last || last->line != row.line || last->file != row.file)
            *VECTOR_PUSH(&table->rows) = row;
    }
    return count;
}

void line_table_free(struct line_table *table)
{
    free(table->rows.items);
    free(table->files.items);
}

size_t line_table_bytes(const struct line_table *table)
{
    return table->rows.capacity * sizeof(struct line_row) + table->files.capacity * sizeof(char *);
}

uint32_t line_table_look_up(const struct line_table *table, uint64_t address, uint64_t *file)
{
    size_t low = PARTITION_POINT(i, table->rows.count, table->rows.items[i].address <= address);
    *file = low ? table->rows.items[low - 1].file : 0;
    return low ? table->rows.items[low - 1].line : 0;
}
