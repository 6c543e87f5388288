/* A CSV file with named columns, as a tool wrote it or a spreadsheet saved it again. No library splits the
 * rows, because conda-forge has none for C, and ergon must build without root. */
#ifndef ERGON_IMPORT_TABLES_CSV_TABLE_H
#define ERGON_IMPORT_TABLES_CSV_TABLE_H

#include "base/containers/map.h"
#include "base/text/text_file.h"
#include "import/tables/number.h"

/* Those that a layout names. A file may have any number. */
#define LAYOUT_COLUMNS_MAX 48
#define NO_CELL SIZE_MAX

enum cell_type {
    CELL_UNUSED,
    CELL_TEXT,
    CELL_WHOLE,
    CELL_DECIMAL,
};

/* Only the letters and digits of a name are compared, without case. */
struct column {
    const char *name;
    enum cell_type type;
    const char *other_name; /* or NULL */
};

struct layout {
    const char *title;
    const struct column *columns;
    size_t column_count;
    uint64_t required; /* a bit for each */
};

struct row {
    VECTOR(char) bytes;
    VECTOR(size_t) starts;
    VECTOR(char) quoted; /* so far, of the cell whose quotes are open */
    bool in_quotes;
    bool is_whole;
};

struct table {
    const char *path;
    char *error; /* the first, after which no more rows come */
    const struct layout *const *layouts;
    const struct layout *layout;
    size_t places[LAYOUT_COLUMNS_MAX]; /* of the layout's columns among the cells, or NO_CELL */
    struct row header;
    enum cell_type *types; /* by place */
    size_t used_cells;
    size_t named_cells; /* up to the last that has a heading */
    struct row row;
    uint64_t line; /* where the row starts */
    char delimiter;
    char decimal_mark; /* 0 unless the user gave it */
    uint8_t *marks;    /* by place, those that the file shows; NULL until a number is in doubt */
    unsigned all_marks;
    struct text_file file;
};

/* Finds the header of one of `layouts`, which end with NULL. Returns false, with `error` set, if there is
 * none. Close the table in either case. */
bool table_open(struct table *table, const char *path, const struct layout *const *layouts);

/* Moves to the next row that holds data. */
bool table_next(struct table *table);

/* Returns `error`, for free(). */
char *table_close(struct table *table);

/* Notes an error at the current row, and returns false. */
bool table_fail(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* Says how a column that the layout lacks will be read. */
void table_use(struct table *table, size_t place, enum cell_type type);

/* The cell without its padding; empty if there is no such place. */
static inline const char *row_cell(const struct row *row, size_t place)
{
    return place < row->starts.count ? row->bytes.items + row->starts.items[place] : "";
}

/* Whether nothing follows the cell, not even a line end, so that a part of it may be missing. */
static inline bool cell_ends_file(const struct table *table, size_t place)
{
    return !table->file.has_ended && place + 1 == table->row.starts.count;
}

/* The rest are in csv_values.c. */

/* Without the apostrophe that keeps a spreadsheet from taking it for a formula. */
const char *cell_text(const struct table *table, size_t place);

/* Each returns false if there is no value, and then has failed unless the cell says so. */
bool cell_number(struct table *table, size_t place, struct number *number);
bool cell_scaled(struct table *table, size_t place, int decimals, struct number *number, uint64_t *value);

/* These take one of the layout's columns, and give 0 if it has no value. */
uint64_t column_u64(struct table *table, int column);
uint32_t column_u32(struct table *table, int column);

/* Fails, and returns false, if the row has no value there. */
bool column_require(struct table *table, int column);

/* Notes an error that names the cell and goes on with `what`, and returns false. */
bool cell_fail(struct table *table, size_t place, const char *what);

#endif
