/* The values in a table's cells. Whether 1,234 is about one or a thousand is settled by the file's others. */
#include <stdlib.h>
#include <string.h>

#include "import/tables/csv_table.h"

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

/* Notes, for each column, the marks that its telling numbers have. Returns those of the whole row. */
static unsigned note_marks(struct table *of, const struct table *ahead)
{
    unsigned in_row = 0;
    for (size_t place = 0; place < of->used_cells; place++) {
        struct number ways[2];
        unsigned valid =
            of->types[place] > CELL_TEXT ? read_both_ways(ahead, place, of->types[place], ways) : 0;
        if (valid == WITH_COMMA || (valid == WITH_POINT && ways[0].has_mark))
            in_row |= of->marks[place] |= (uint8_t)valid;
    }
    return in_row;
}

static void seek_marks(struct table *table)
{
    struct table ahead;
    table->marks = heap_zeroed(table->used_cells, sizeof *table->marks);
    table_open(&ahead, table->path, table->layouts);
    /* Commas between cells and points in numbers are the tools' own way. */
    while (!(table->delimiter == ',' && table->all_marks == WITH_POINT) && table_next(&ahead))
        table->all_marks |= note_marks(table, &ahead);
    free(table_close(&ahead));
}

/* Its own column tells best: a spreadsheet leaves the marks of those that it took for text. */
static char choose_mark(struct table *table, size_t place)
{
    if (table->decimal_mark)
        return table->decimal_mark;
    if (!table->marks)
        seek_marks(table);
    unsigned marks = table->marks[place] ? table->marks[place] : table->all_marks;
    if (marks == WITH_COMMA)
        return ',';
    if (marks == WITH_POINT && (table->marks[place] || table->delimiter != ';'))
        return '.';
    bool has_point = strchr(row_cell(&table->row, place), '.');
    if (table->types[place] == CELL_WHOLE)
        return has_point ? ',' : '.';
    /* A spreadsheet takes semicolons because its decimal mark is the comma. */
    if (table->delimiter == (has_point ? ',' : ';'))
        return has_point ? '.' : ',';
    return marks == WITH_POINT && has_point ? '.' : 0;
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

uint64_t column_u64(struct table *table, int column)
{
    struct number number = {0};
    uint64_t value = 0;
    size_t place = table->places[column];
    return place != NO_CELL && cell_scaled(table, place, 0, &number, &value) ? value : 0;
}

uint32_t column_u32(struct table *table, int column)
{
    uint64_t value = column_u64(table, column);
    if (value >= UINT32_MAX)
        cell_fail(table, table->places[column], "which is too large");
    return (uint32_t)min_u64(value, UINT32_MAX - 1);
}

bool column_require(struct table *table, int column)
{
    return !number_is_absent(row_cell(&table->row, table->places[column])) ||
           cell_fail(table, table->places[column], "but every row needs one; remove a row that is not data");
}
