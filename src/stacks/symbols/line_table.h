/* The source lines of one compilation unit, in a tenth of the memory that libdw takes for them. */
#ifndef ERGON_STACKS_SYMBOLS_LINE_TABLE_H
#define ERGON_STACKS_SYMBOLS_LINE_TABLE_H

#include <elfutils/libdw.h>

#include "base/containers/map.h"

/* Zero it to start. */
struct line_table {
    VECTOR(struct line_row) rows;
    VECTOR(const char *) files; /* by DWARF's numbers; NULL for one that is not known */
};

/* The table's paths are kept in `paths`, and it needs nothing of libdw's afterwards. Returns how many rows
 * libdw holds for it. */
size_t line_table_read(struct line_table *table, Dwarf_Die *unit, struct string_set *paths);
void line_table_free(struct line_table *table);

size_t line_table_bytes(const struct line_table *table);

/* Returns the line, or 0; and the number of its file. */
uint32_t line_table_look_up(const struct line_table *table, uint64_t address, uint64_t *file);

#endif
