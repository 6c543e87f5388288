/* What the readers of all formats do with a row's cells. */
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/suggest.h"
#include "cli/import/import.h"

/* A spreadsheet keeps 15 digits, and shows 12 in full. */
#define SPREADSHEET_LIMIT 1000000000000000ULL
#define TIME_DIGITS_LEAST 13
#define WIDE_TIMES_LEAST 6

/* A total must fit 63 bits, also when it is estimated from one group of many. */
#define SUM_COMFORTABLE 0x1p57
#define SUM_MAX 0x1p63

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

bool gather_row(struct reading_of_set *reading)
{
    if (!table_next(&reading->table))
        return false;
    if (!reading->met_row)
        check_for_copy(reading);
    reading->met_row = true;
    return true;
}

uint32_t gather_process(struct reading_of_set *reading, uint32_t pid)
{
    struct import *import = reading->import;
    uint64_t key = (uint64_t)reading->number << 32 | pid;
    if (!map_get(&import->process_index, key)) {
        *VECTOR_PUSH(&import->processes) = (struct imported_process){reading->number, pid};
        map_put(&import->process_index, key, (uint32_t)import->processes.count);
    }
    return map_get(&import->process_index, key) - 1;
}

static const char *keep(struct import *import, const char *text)
{
    uint32_t number = string_set_add(&import->texts, text ? text : "");
    return import->texts.strings.items[number];
}

uint32_t gather_device(struct reading_of_set *reading, const struct meta_device *like)
{
    struct import *import = reading->import;
    char *key = heap_format("%s/%s:%" PRIu32, reading->set->host, like->backend, like->index);
    uint32_t id = string_set_add(&import->device_keys, key) + 1;
    free(key);
    if (id <= import->devices.count)
        return id;
    struct meta_device *device = VECTOR_PUSH(&import->devices);
    *device = *like;
    device->id = id;
    device->backend = keep(import, like->backend);
    device->name = keep(import, like->name);
    device->vendor = keep(import, like->vendor);
    return id;
}

uint32_t gather_name(struct reading_of_set *reading, size_t place)
{
    const char *name = cell_text(&reading->table, place);
    if (!name[0])
        gather_warn(reading, place, "so such rows are shown as '[unnamed kernel]'");
    return string_set_add(&reading->import->names, name[0] ? name : "[unnamed kernel]");
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

uint32_t gather_counter(struct import *import, const char *name)
{
    uint32_t number = string_set_add(&import->counter_names, name);
    if (number < import->counters.count)
        return number;
    struct counter *counter = VECTOR_PUSH(&import->counters);
    counter->is_chosen = !import->patterns.strings.count;
    VECTOR_EACH(pattern, &import->patterns.strings)
        counter->is_chosen |= matches(*pattern, name);
    if (counter->is_chosen && import->slots.count < COUNTERS_MAX) {
        VECTOR_PUSH(&import->slots)->name = import->counter_names.strings.items[number];
        counter->slot_plus_one = (uint32_t)import->slots.count;
    }
    return number;
}

/* With as few decimals as hold it. */
static bool read_count(struct reading_of_set *reading, size_t place, uint64_t *count, int *decimals)
{
    struct number number;
    bool has_value = cell_number(&reading->table, place, &number);
    if (!has_value || number.is_negative) {
        gather_warn(reading, place, "which is no count; such values are taken as not measured");
        return false;
    }
    if (number.exponent > 0)
        gather_warn(reading, place, "so a spreadsheet may have rounded the counts; " ROUNDED_REMEDY);
    *decimals = number.exponent < 0 ? (int)min_u64((uint64_t)-number.exponent, META_DECIMALS_MAX) : 0;
    while (!number_scale(&number, *decimals, count))
        if (!(*decimals)--)
            return cell_fail(&reading->table, place, "which is too large; leave that counter out with -e");
    for (; *decimals && *count % 10 == 0; --*decimals)
        *count /= 10;
    return true;
}

void gather_count(struct reading_of_set *reading, struct piece *piece, uint32_t counter, size_t place)
{
    reading->set->has_counts = true;
    piece->group[counter / 64 % GROUP_WORDS] |= 1ULL << counter % 64;
    uint32_t slot = reading->import->counters.items[counter].slot_plus_one;
    if (!slot--)
        return;
    piece->wanted |= 1ULL << slot;
    int decimals = 0;
    if (!read_count(reading, place, &piece->dispatch.counts[slot], &decimals))
        return;
    piece->dispatch.events |= 1ULL << slot;
    piece->decimals[slot] = (uint8_t)decimals;
    struct counter_slot *about = &reading->import->slots.items[slot];
    about->decimals = (uint32_t)max_u64(about->decimals, (uint64_t)decimals);
    about->sum += (double)piece->dispatch.counts[slot] / (decimals ? pow(10, decimals) : 1);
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

static void check_pattern(struct import *import, const char *pattern)
{
    struct suggestion suggestion = {.typed = pattern};
    struct short_list known = {0};
    bool found = false;
    VECTOR_EACH(name, &import->counter_names.strings) {
        found |= matches(pattern, *name);
        suggest_offer(&suggestion, *name);
        short_list_add(&known, "%s", *name);
    }
    if (!found && suggestion.nearest[0])
        import_fail(import, heap_format("-e: the files have no counter '%s'; did you mean '%s'?", pattern,
                                        suggestion.nearest));
    else if (!found)
        import_fail(import, heap_format("-e: the files have no counter '%s'; they have %s", pattern,
                                        known.text ? known.text : "none"));
    free(known.text);
}

static void check_room(struct import *import)
{
    struct short_list names = {0};
    for (size_t i = 0; i < import->counters.count; i++)
        if (import->counters.items[i].is_chosen)
            short_list_add(&names, "%s", import->counter_names.strings.items[i]);
    if (names.count > COUNTERS_MAX)
        import_fail(import,
                    heap_format("there are %zu counters (%s), and a run holds %d; choose some with -e, "
                                "which takes names and patterns such as 'SQ_*'",
                                names.count, names.text, COUNTERS_MAX));
    free(names.text);
}

bool gather_finish(struct import *import)
{
    VECTOR_EACH(pattern, &import->patterns.strings)
        check_pattern(import, *pattern);
    check_room(import);
    VECTOR_EACH(slot, &import->slots) {
        while (slot->decimals && slot->sum * pow(10, slot->decimals) > SUM_COMFORTABLE)
            slot->decimals--;
        if (slot->sum >= SUM_MAX)
            import_fail(import,
                        heap_format("the values of %s add up to more than a run holds; leave it out by "
                                    "choosing the others with -e",
                                    slot->name));
    }
    return !import->error;
}
