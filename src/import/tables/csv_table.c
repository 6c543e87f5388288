#include "import/tables/csv_table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Titles, comments and a sep= line may come before the header. */
#define HEADER_LINES_MAX 100
#define DELIMITERS ",;\t|"

bool table_fail(struct table *table, const char *format, ...)
{
    char what[2048];
    FORMAT_VARARGS(vsnprintf, what, sizeof what, format);
    if (!table->error)
        table->error = table->line ? heap_format("%s:%" PRIu64 ": %s", table->path, table->line, what)
                                   : heap_format("%s: %s", table->path, what);
    return false;
}

static bool is_padding(char c)
{
    return c == ' ' || c == '\t' || c == '\n';
}

static void add_cell(struct row *row, const char *text, size_t length)
{
    for (; length && is_padding(*text); length--)
        text++;
    while (length && is_padding(text[length - 1]))
        length--;
    /* A formula, by which a spreadsheet keeps every digit. */
    if (length >= 3 && text[0] == '=' && text[1] == '"' && text[length - 1] == '"') {
        text += 2;
        length -= 3;
    }
    if (row->starts.count == row->starts.capacity || row->bytes.count + length >= row->bytes.capacity) {
        VECTOR_RESERVE(&row->starts, row->starts.count + 1);
        VECTOR_RESERVE(&row->bytes, row->bytes.count + length + 1);
    }
    row->starts.items[row->starts.count++] = row->bytes.count;
    *(char *)mempcpy(row->bytes.items + row->bytes.count, text, length) = '\0';
    row->bytes.count += length + 1;
}

static void clear_row(struct row *row)
{
    row->bytes.count = row->starts.count = row->quoted.count = 0;
    row->is_whole = row->in_quotes = false;
}

static const char *skip_blanks(const char *text, char delimiter)
{
    while (*text != delimiter && (*text == ' ' || *text == '\t'))
        text++;
    return text;
}

/* Returns the end of the cell, or NULL if it goes on in the next line. A lone quote inside it is kept. */
static const char *take_quoted(struct row *row, const char *text, const char *end, char delimiter)
{
    VECTOR_RESERVE(&row->quoted, row->quoted.count + (size_t)(end - text) + 1);
    for (; text < end; text++) {
        const char *next = *text == '"' ? skip_blanks(text + 1, delimiter) : NULL;
        if (next && (next == end || *next == delimiter)) {
            add_cell(row, row->quoted.items, row->quoted.count);
            row->quoted.count = 0;
            return next;
        }
        row->quoted.items[row->quoted.count++] = *text;
        text += next && text[1] == '"';
    }
    row->quoted.items[row->quoted.count++] = '\n';
    return NULL;
}

static void parse_line(struct table *table, struct row *row)
{
    const char *text = table->file.line.items;
    const char *end = text + table->file.line.count;
    for (; !row->is_whole; text++) {
        if (!row->in_quotes) {
            text = skip_blanks(text, table->delimiter);
            row->in_quotes = *text == '"';
            text += row->in_quotes;
        }
        const char *start = text;
        text = row->in_quotes ? take_quoted(row, text, end, table->delimiter)
                              : strchrnul(text, table->delimiter);
        if (!text)
            return;
        if (!row->in_quotes)
            add_cell(row, start, (size_t)(text - start));
        row->in_quotes = false;
        row->is_whole = text == end;
    }
}

static bool is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a && !isalnum((unsigned char)*a))
            a++;
        while (*b && !isalnum((unsigned char)*b))
            b++;
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

static size_t find_place(const struct row *header, const struct column *column, size_t from)
{
    for (size_t place = from; place < header->starts.count; place++)
        if (is_same_name(row_cell(header, place), column->name) ||
            (column->other_name && is_same_name(row_cell(header, place), column->other_name)))
            return place;
    return NO_CELL;
}

/* Returns the first layout that the header has, or nearly; then `*lacking` is the one column that it lacks.
 */
static const struct layout *match_header(const struct table *table, const char **lacking)
{
    for (const struct layout *const *layout = table->layouts; *layout; layout++) {
        size_t missing = 0;
        *lacking = NULL;
        for (uint64_t required = (*layout)->required; required; required &= required - 1) {
            const struct column *column = &(*layout)->columns[__builtin_ctzll(required)];
            if (find_place(&table->header, column, 0) == NO_CELL && !missing++)
                *lacking = column->name;
        }
        if (missing <= 1)
            return *layout;
    }
    return NULL;
}

void table_use(struct table *table, size_t place, enum cell_type type)
{
    table->types[place] = type;
    table->used_cells = max_u64(table->used_cells, place + 1);
}

static bool take_header(struct table *table, const struct layout *layout)
{
    table->layout = layout;
    table->line = table->file.number;
    table->types = heap_zeroed(table->header.starts.count, sizeof *table->types);
    for (size_t place = 0; place < table->header.starts.count; place++)
        table->named_cells = row_cell(&table->header, place)[0] ? place + 1 : table->named_cells;
    for (size_t i = 0; i < LAYOUT_COLUMNS_MAX; i++) {
        const struct column *column = i < layout->column_count ? &layout->columns[i] : NULL;
        size_t place = table->places[i] =
            column && column->name ? find_place(&table->header, column, 0) : NO_CELL;
        if (!column || place == NO_CELL)
            continue;
        table_use(table, place, column->type);
        if (find_place(&table->header, column, place + 1) != NO_CELL)
            return table_fail(table, "two columns are called %s; remove or rename one", column->name);
    }
    return true;
}

static void explain_no_header(struct table *table)
{
    AUTO_FREE char *titles = NULL;
    for (const struct layout *const *layout = table->layouts; *layout; layout++)
        heap_append(&titles, layout[1] ? ", " : " or ", (*layout)->title);
    if (table->file.error)
        table_fail(table, "%s", table->file.error);
    else if (table->file.number == 1)
        table_fail(table, "the file is empty");
    else
        table_fail(table, "it has no header with the columns of %s", titles);
}

bool table_open(struct table *table, const char *path, const struct layout *const *layouts)
{
    *table = (struct table){.path = path, .layouts = layouts};
    /* What a spreadsheet on Windows saves as plain CSV. */
    text_file_open(&table->file, path, "windows-1252");
    while (table->file.number < HEADER_LINES_MAX && text_file_next(&table->file)) {
        for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
            clear_row(&table->header);
            table->delimiter = *delimiter;
            parse_line(table, &table->header);
            const char *lacking = NULL;
            const struct layout *layout = match_header(table, &lacking);
            if (layout && !lacking) {
                free(table->error);
                table->error = NULL;
                return take_header(table, layout);
            }
            table->line = layout ? table->file.number : 0;
            if (layout)
                table_fail(table, "this header is like that of %s, but has no column %s", layout->title,
                           lacking);
        }
    }
    explain_no_header(table);
    return false;
}

static bool read_row(struct table *table)
{
    clear_row(&table->row);
    size_t size = 0;
    while (!table->row.is_whole && size <= TEXT_LINE_MAX && text_file_next(&table->file)) {
        const char *text = table->file.line.items;
        if (!size && (!text[strspn(text, " \t")] || (text[0] == '#' && !strchr(text, table->delimiter))))
            continue;
        if (!size)
            table->line = table->file.number;
        size += table->file.line.count + 1;
        parse_line(table, &table->row);
    }
    if (table->file.error) {
        table->line = table->file.number;
        return table_fail(table, "%s", table->file.error);
    }
    if (size && !table->row.is_whole)
        return table_fail(table, "a quote in this row is never closed; the file may be cut short");
    return table->row.is_whole;
}

/* Files that were joined repeat their header. */
static bool holds_data(const struct table *table)
{
    const struct row *row = &table->row;
    bool is_header = true;
    for (size_t place = 0; is_header && place < table->used_cells; place++)
        is_header = strcmp(row_cell(row, place), row_cell(&table->header, place)) == 0;
    return row->bytes.count > row->starts.count && !is_header;
}

static bool check_width(struct table *table)
{
    size_t count = table->row.starts.count;
    size_t wanted = table->header.starts.count;
    while (count > wanted && !row_cell(&table->row, count - 1)[0])
        count--;
    /* A spreadsheet may drop a row's last cells if they are empty, but it ends the row. */
    if (count >= (table->file.has_ended ? table->used_cells : table->named_cells) && count <= wanted)
        return true;
    return table_fail(table, "this row has %zu cell%s and the header has %zu; %s", count,
                      count == 1 ? "" : "s", wanted,
                      count > wanted ? "a cell that holds the delimiter needs quotes around it"
                                     : "remove it if it is not data, or see whether the file is cut short");
}

bool table_next(struct table *table)
{
    while (!table->error && read_row(table))
        if (holds_data(table))
            return check_width(table);
    return false;
}

static void free_row(struct row *row)
{
    free(row->bytes.items);
    free(row->starts.items);
    free(row->quoted.items);
}

char *table_close(struct table *table)
{
    text_file_close(&table->file);
    free_row(&table->header);
    free_row(&table->row);
    free(table->types);
    free(table->marks);
    return table->error;
}
