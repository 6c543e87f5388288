/* What the readers of all CSV formats do with a row: names, counts and times, and the signs of damage in
 * them. */
#include <inttypes.h>

#include "base/warnings/codes.h"
#include "import/importer.h"

/* A spreadsheet keeps 15 digits, and shows 12 in full. */
#define SPREADSHEET_LIMIT 1000000000000000ULL
#define TIME_DIGITS_LEAST 13
#define WIDE_TIMES_LEAST 6

#define ROUNDED_REMEDY "take the original file, or open the column as text before saving"

void csv_warn(struct set_reader *reader, size_t place, const char *row)
{
    const struct table *table = &reader->table;
    char what[WARNING_SIZE];
    if (import_must_warn(reader->import, row))
        warnings_add(&reader->import->warnings, WARN_AT_CELL, table->path, table->line,
                     row_cell(&table->header, place), row_cell(&table->row, place), warning_of(what, row));
}

/* As when msprof has exported twice into one folder. */
static void check_for_copy(struct set_reader *reader)
{
    const struct table *table = &reader->table;
    AUTO_FREE char *row = heap_format("%" PRIu32, reader->set->pass);
    for (size_t place = 0; place < table->row.starts.count; place++)
        heap_append(&row, ",", row_cell(&table->row, place));
    if (string_set_find(&reader->import->first_rows, row) &&
        import_must_warn(reader->import, WARN_FILE_MAY_BE_COPY))
        warnings_add(&reader->import->warnings, WARN_FILE_MAY_BE_COPY, table->path);
    string_set_add(&reader->import->first_rows, row);
}

/* What is left of a cell that was cut can be a valid one. */
static void check_for_cut(struct set_reader *reader)
{
    const struct table *table = &reader->table;
    size_t last = table->row.starts.count - 1;
    if (cell_ends_file(table, last) && last < table->used_cells && table->types[last] != CELL_UNUSED)
        csv_warn(reader, last, WARN_CELL_MAY_BE_CUT);
}

bool csv_next_row(struct set_reader *reader)
{
    if (reader->import->error || !table_next(&reader->table))
        return false;
    if (!reader->met_row && reader->set->lacks_guids)
        check_for_copy(reader);
    reader->met_row = true;
    check_for_cut(reader);
    return true;
}

uint32_t csv_kernel_name(struct set_reader *reader, size_t place)
{
    const char *name = cell_text(&reader->table, place);
    if (!name[0])
        csv_warn(reader, place, WARN_KERNEL_UNNAMED);
    return string_set_add(&reader->import->names, name[0] ? name : UNNAMED_KERNEL);
}

void csv_count(struct set_reader *reader, uint32_t counter, size_t place)
{
    struct count *count = counter_add_count(reader, counter);
    if (!counter_slot(reader->import, counter))
        return;
    struct number number;
    if (!cell_number(&reader->table, place, &number) || number.is_negative) {
        csv_warn(reader, place, WARN_NOT_A_COUNT);
        return;
    }
    if (number.exponent > 0)
        csv_warn(reader, place, WARN_COUNTS_ROUNDED);
    if (!counter_set_value(reader->import, count, &number))
        cell_fail(&reader->table, place, COUNT_TOO_LARGE);
}

void csv_find_counter_columns(struct set_reader *reader, char *(*name_of)(const char *heading))
{
    struct table *table = &reader->table;
    struct string_set names = {0};
    for (size_t place = 0; place < table->header.starts.count; place++) {
        AUTO_FREE char *name =
            table->types[place] == CELL_UNUSED ? name_of(row_cell(&table->header, place)) : NULL;
        if (!name)
            continue;
        if (string_set_add(&names, name) < reader->counter_columns.count)
            table_fail(table, "two columns are called %s; remove or rename one", name);
        table_use(table, place, CELL_DECIMAL);
        *VECTOR_PUSH(&reader->counter_columns) =
            (struct counter_column){place, counter_number(reader->import, name)};
    }
    string_set_free(&names);
}

void csv_counter_columns(struct set_reader *reader)
{
    VECTOR_EACH(column, &reader->counter_columns) {
        if (number_is_absent(row_cell(&reader->table.row, column->place)))
            continue;
        csv_count(reader, column->counter, column->place);
        struct counter_slot *slot = counter_slot(reader->import, column->counter);
        if (slot)
            slot->is_optional |= reader->part.kind == SOURCE_OPERATORS;
    }
}

bool csv_time(struct set_reader *reader, size_t place, int decimals, bool is_vital, uint64_t *time_ns)
{
    struct number number;
    if (!cell_scaled(&reader->table, place, decimals, &number, time_ns))
        return false;
    bool is_rounded = number.exponent > 0;
    if (is_rounded && is_vital && number.written_digits < TIME_DIGITS_LEAST)
        return cell_fail(&reader->table, place,
                         "which a spreadsheet has rounded, so durations are lost; " ROUNDED_REMEDY);
    if (is_rounded)
        csv_warn(reader, place, is_vital ? WARN_DURATIONS_ROUNDED : WARN_STARTS_ROUNDED);
    if (is_vital && !is_rounded && *time_ns >= SPREADSHEET_LIMIT) {
        uint64_t step = 10;
        while (*time_ns / step >= SPREADSHEET_LIMIT)
            step *= 10;
        reader->wide_times++;
        reader->wide_times_cut += *time_ns % step == 0;
    }
    return true;
}

void csv_check_times(struct set_reader *reader)
{
    if (reader->wide_times >= WIDE_TIMES_LEAST && reader->wide_times_cut == reader->wide_times &&
        import_must_warn(reader->import, WARN_TIMESTAMPS_ROUNDED))
        warnings_add(&reader->import->warnings, WARN_TIMESTAMPS_ROUNDED, reader->table.path);
}
