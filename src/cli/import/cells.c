/* The values in a table's cells. Whether 1,234 is about one or a thousand is settled by the file's others. */
#include <stdlib.h>
#include <string.h>

#include "cli/import/table.h"

const char *cell_text(const struct table *table, size_t place)
{
    const char *text = row_cell(&table->row, place);
    const char *first = text + (text[0] == '\'' ? strspn(text, "'") : 0);
    return first != text && *first && strchr("=+-@\t\r", *first) ? text + 1 : text;
}

bool cell_fail(struct table *table, size_t place, const char *what)
{
    return table_fail(table, "%.100s is '%.100s', %s", row_cell(&table->header, place),
                      row_cell(&table->row, place), what);
}

enum {
    WITH_POINT = 1,
    WITH_COMMA = 2,
    WITH_EITHER = 3,
};

/* Returns the decimal marks with which it is a number of the column's type. */
static unsigned read_both_ways(const struct table *table, size_t place, enum cell_type type,
                               struct number ways[2])
{
    const char *text = row_cell(&table->row, place);
    text += text[0] == '\'';
    unsigned valid = 0;
    for (int way = 0; way < 2; way++) {
        if (number_parse(text, ".,"[way], &ways[way]) && (type != CELL_WHOLE || number_is_whole(&ways[way])))
            valid |= 1U << way;
        if (valid && !ways[0].has_mark && !way)
            break;
    }
    return valid;
}

/* Returns the mark that the first telling number has, or 0. */
static char seek_mark(const struct table *of)
{
    struct table table;
    char mark = 0;
    table_open(&table, of->path, of->layouts);
    while (!mark && table_next(&table)) {
        for (size_t place = 0; place < of->used_cells && !mark; place++) {
            struct number ways[2];
            unsigned valid =
                of->types[place] > CELL_TEXT ? read_both_ways(&table, place, of->types[place], ways) : 0;
            if (valid == WITH_COMMA || (valid == WITH_POINT && ways[0].has_mark))
                mark = valid == WITH_POINT ? '.' : ',';
        }
    }
    free(table_close(&table));
    return mark;
}

static char choose_mark(struct table *table, size_t place)
{
    if (!table->decimal_mark && !table->sought_mark)
        table->decimal_mark = seek_mark(table);
    table->sought_mark = true;
    if (table->decimal_mark)
        return table->decimal_mark;
    bool has_point = strchr(row_cell(&table->row, place), '.');
    if (table->types[place] == CELL_WHOLE)
        return has_point ? ',' : '.';
    /* A spreadsheet takes semicolons because its decimal mark is the comma. */
    if (table->delimiter == (has_point ? ',' : ';'))
        return has_point ? '.' : ',';
    return 0;
}

bool cell_number(struct table *table, size_t place, struct number *number)
{
    if (number_is_absent(row_cell(&table->row, place)))
        return false;
    struct number ways[2];
    unsigned valid = read_both_ways(table, place, table->types[place], ways);
    if (!valid)
        return cell_fail(table, place,
                         table->types[place] == CELL_WHOLE ? "which is not a whole number"
                                                           : "which is not a number");
    char mark = valid == WITH_EITHER ? choose_mark(table, place) : valid == WITH_POINT ? '.' : ',';
    if (!mark)
        return cell_fail(table, place,
                         "and no other number tells whether that mark is decimal or separates thousands; "
                         "give '--decimal-mark point' or '--decimal-mark comma'");
    *number = ways[mark == ','];
    return true;
}

bool cell_scaled(struct table *table, size_t place, int decimals, struct number *number, uint64_t *value)
{
    if (!cell_number(table, place, number))
        return false;
    if (number->is_negative)
        return cell_fail(table, place, "but it cannot be negative");
    return (number_scale(number, decimals, value) && *value <= INT64_MAX) ||
           cell_fail(table, place, "which is too large");
}

uint64_t cell_whole(struct table *table, size_t place, uint64_t most)
{
    struct number number;
    uint64_t value = 0;
    if (place == NO_CELL || !cell_scaled(table, place, 0, &number, &value))
        return 0;
    if (value > most)
        cell_fail(table, place, "which is too large");
    return min_u64(value, most);
}
