/* What the readers of all formats do with a row's cells. */
#include <inttypes.h>
#include <stdlib.h>

#include "import/import.h"

/* A spreadsheet keeps 15 digits, and shows 12 in full. */
#define SPREADSHEET_LIMIT 1000000000000000ULL
#define TIME_DIGITS_LEAST 13
#define WIDE_TIMES_LEAST 6

#define ROUNDED_REMEDY "take the original file, or open the column as text before saving"

bool import_fail(struct import *import, char *message)
{
    if (import->error)
        free(message);
    else
        import->error = message;
    return false;
}

void import_warn(struct import *import, const char *topic, char *message)
{
    if (!string_set_find(&import->warned_of, topic))
        string_set_add(&import->warnings, message);
    string_set_add(&import->warned_of, topic);
    free(message);
}

void gather_warn(struct reading_of_set *reading, size_t place, const char *what)
{
    const struct table *table = &reading->table;
    if (!string_set_find(&reading->import->warned_of, what))
        import_warn(reading->import, what,
                    heap_format("%s:%" PRIu64 ": %.100s is '%.100s', %s", table->path, table->line,
                                row_cell(&table->header, place), row_cell(&table->row, place), what));
}

/* As when msprof has exported twice into one folder. */
static void check_for_copy(struct reading_of_set *reading)
{
    const struct table *table = &reading->table;
    char *row = heap_format("%" PRIu32, reading->set->pass);
    for (size_t place = 0; place < table->row.starts.count; place++)
        heap_append(&row, ",", row_cell(&table->row, place));
    if (string_set_find(&reading->import->first_rows, row))
        import_warn(reading->import, "copy",
                    heap_format("%s starts with the same row as another file; if it is a copy, its work is "
                                "counted twice, so name the files that you want",
                                table->path));
    string_set_add(&reading->import->first_rows, row);
    free(row);
}

/* What is left of a cell that was cut can be a valid one. */
static void check_for_cut(struct reading_of_set *reading)
{
    const struct table *table = &reading->table;
    size_t last = table->row.starts.count - 1;
    if (cell_ends_file(table, last) && last < table->used_cells && table->types[last] != CELL_UNUSED)
        gather_warn(reading, last, "and no line end follows; if the file is cut short, so is that cell");
}

bool gather_row(struct reading_of_set *reading)
{
    if (reading->import->error || !table_next(&reading->table))
        return false;
    if (!reading->met_row && reading->set->lacks_guids)
        check_for_copy(reading);
    reading->met_row = true;
    check_for_cut(reading);
    return true;
}

uint32_t gather_device(struct import *import, const char *host, const struct meta_device *like)
{
    char *key = heap_format("%s/%s:%" PRIu32, host, like->backend, like->index);
    uint32_t id = string_set_add(&import->device_keys, key) + 1;
    free(key);
    if (id <= import->devices.count)
        return id;
    struct meta_device *device = VECTOR_PUSH(&import->devices);
    *device = *like;
    device->id = id;
    device->backend = string_set_keep(&import->texts, like->backend);
    device->name = string_set_keep(&import->texts, like->name ? like->name : "");
    device->vendor = string_set_keep(&import->texts, like->vendor ? like->vendor : "");
    return id;
}

uint32_t gather_name(struct reading_of_set *reading, size_t place)
{
    const char *name = cell_text(&reading->table, place);
    if (!name[0])
        gather_warn(reading, place, "so such rows are shown as '" UNNAMED_KERNEL "'");
    return string_set_add(&reading->import->names, name[0] ? name : UNNAMED_KERNEL);
}

void gather_count(struct reading_of_set *reading, uint32_t counter, size_t place)
{
    reading->set->has_counts = true;
    struct count *count = piece_add_count(reading->import, &reading->piece, counter);
    if (!counter_slot(reading->import, counter))
        return;
    struct number number;
    if (!cell_number(&reading->table, place, &number) || number.is_negative) {
        gather_warn(reading, place, NO_COUNT);
        return;
    }
    if (number.exponent > 0)
        gather_warn(reading, place, "so a spreadsheet may have rounded the counts; " ROUNDED_REMEDY);
    if (!counter_set_value(reading->import, count, &number))
        cell_fail(&reading->table, place, COUNT_TOO_LARGE);
}

void gather_find_counter_columns(struct reading_of_set *reading, char *(*name_of)(const char *heading))
{
    struct table *table = &reading->table;
    struct string_set names = {0};
    for (size_t place = 0; place < table->header.starts.count; place++) {
        char *name = table->types[place] == CELL_UNUSED ? name_of(row_cell(&table->header, place)) : NULL;
        if (!name)
            continue;
        if (string_set_add(&names, name) < reading->counter_columns.count)
            table_fail(table, "two columns are called %s; remove or rename one", name);
        table_use(table, place, CELL_DECIMAL);
        *VECTOR_PUSH(&reading->counter_columns) = (struct counter_column){.place = place, .name = name};
    }
    string_set_free(&names);
}

void gather_counter_columns(struct reading_of_set *reading)
{
    struct import *import = reading->import;
    VECTOR_EACH(column, &reading->counter_columns) {
        if (number_is_absent(row_cell(&reading->table.row, column->place)))
            continue;
        if (!column->counter_plus_one)
            column->counter_plus_one = counter_number(reading, column->name) + 1;
        struct counter_slot *slot = counter_slot(import, column->counter_plus_one - 1);
        if (slot)
            slot->is_optional |= reading->piece.kind == SOURCE_OPERATORS;
        gather_count(reading, column->counter_plus_one - 1, column->place);
    }
}

bool gather_time(struct reading_of_set *reading, size_t place, int decimals, bool is_vital, uint64_t *time_ns)
{
    struct number number;
    if (!cell_scaled(&reading->table, place, decimals, &number, time_ns))
        return false;
    bool is_rounded = number.exponent > 0;
    if (is_rounded && is_vital && number.written_digits < TIME_DIGITS_LEAST)
        return cell_fail(&reading->table, place,
                         "which a spreadsheet has rounded, so durations are lost; " ROUNDED_REMEDY);
    if (is_rounded)
        gather_warn(reading, place,
                    is_vital
                        ? "which a spreadsheet has rounded, so durations are not exact; " ROUNDED_REMEDY
                        : "which a spreadsheet has rounded; durations are not affected, but start times and "
                          "the wall time are");
    if (is_vital && !is_rounded && *time_ns >= SPREADSHEET_LIMIT) {
        uint64_t step = 10;
        while (*time_ns / step >= SPREADSHEET_LIMIT)
            step *= 10;
        reading->wide_times++;
        reading->wide_times_cut += *time_ns % step == 0;
    }
    return true;
}

void gather_check_times(struct reading_of_set *reading)
{
    if (reading->wide_times >= WIDE_TIMES_LEAST && reading->wide_times_cut == reading->wide_times)
        import_warn(
            reading->import, "cut",
            heap_format("%s: every Start_Timestamp and End_Timestamp has zeros after 15 digits, as when a "
                        "spreadsheet rounds them, so durations may not be exact; " ROUNDED_REMEDY,
                        reading->table.path));
}
