#include "stacks/symbols/line_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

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

size_t line_table_read(struct line_table *table, Dwarf_Die *unit, struct string_set *paths)
{
    Dwarf_Lines *lines;
    size_t count;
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
    size_t low = 0;
    for (size_t high = table->rows.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->rows.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *file = low ? table->rows.items[low - 1].file : 0;
    return low ? table->rows.items[low - 1].line : 0;
}
