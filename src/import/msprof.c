/* msprof's op_summary, with a row for each task and a column for each metric, and the kernel_details.csv that
 * torch_npu makes of it. */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "import/import.h"

/* From microseconds. */
#define TO_NS 3

enum {
    OP_NAME,
    DURATION,
    OP_TYPE,
    START_US,
    START_NS,
    DEVICE,
    STREAM,
    TASK,
    BLOCKS
};

static const struct column columns[] = {
    [OP_NAME] = {"Op Name", CELL_TEXT, NULL},
    [DURATION] = {"Task Duration(us)", CELL_DECIMAL, NULL},
    [OP_TYPE] = {"OP Type", CELL_TEXT, NULL},
    [START_US] = {"Task Start Time(us)", CELL_DECIMAL, NULL},
    [START_NS] = {"Task Start Time", CELL_DECIMAL, "Task Start Time(ns)"},
    [DEVICE] = {"Device_id", CELL_WHOLE, NULL},
    [STREAM] = {"Stream ID", CELL_WHOLE, NULL},
    [TASK] = {"Task ID", CELL_WHOLE, NULL},
    [BLOCKS] = {"Block Dim", CELL_WHOLE, "Block Num"},
};

const struct layout msprof_operators = {"op_summary.csv", columns, ARRAY_SIZE(columns),
                                        1 << OP_NAME | 1 << DURATION};

static const struct column renamed_columns[] = {
    [OP_NAME] = {"Name", CELL_TEXT, NULL},      [DURATION] = {"Duration(us)", CELL_DECIMAL, NULL},
    [OP_TYPE] = {"Type", CELL_TEXT, NULL},      [START_US] = {"Start Time(us)", CELL_DECIMAL, NULL},
    [DEVICE] = {"Device_id", CELL_WHOLE, NULL}, [STREAM] = {"Stream ID", CELL_WHOLE, NULL},
    [TASK] = {"Task ID", CELL_WHOLE, NULL},     [BLOCKS] = {"Block Dim", CELL_WHOLE, "Block Num"},
};

/* Its operator_memory.csv also has a name and a duration. */
const struct layout msprof_kernel_details = {"kernel_details.csv", renamed_columns,
                                             ARRAY_SIZE(renamed_columns),
                                             1 << OP_NAME | 1 << DURATION | 1 << START_US};

/* Chips with one kind of core have no prefixes. */
static bool is_metric(const char *name)
{
    static const char *const patterns[] = {"aic_*",   "aiv_*",  "*_time", "*_time(us)", "*_cycles",
                                           "*_ratio", "*_rate", "*_fops", "*_bw(GB/s)", "*_utilization(%)"};
    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* A Chinese keyboard types U+FF01 to U+FF5E for ASCII's characters. For free(). */
static char *narrowed(const char *text)
{
    char *narrow = heap_format("%s", text);
    char *out = narrow;
    for (uint32_t character = 0; *text; text++) {
        size_t length = text_decode(text, &character);
        bool is_wide = length && character >= 0xff01 && character <= 0xff5e;
        *out++ = (char)(is_wide ? character - 0xff01 + '!' : (unsigned char)*text);
        text += is_wide ? length - 1 : 0;
    }
    *out = '\0';
    return narrow;
}

/* As msprof spells it, for free(); NULL if it is no metric. */
static char *metric_name(const char *cell)
{
    char *name = narrowed(cell);
    const char *heading = name;
    char *out = name;
    for (; *heading && *heading != '('; heading++)
        if (*heading != ' ' || heading[1] != '(')
            *out++ = *heading == ' ' || *heading == '-' ? '_' : (char)tolower((unsigned char)*heading);
    heading = strcasecmp(heading, "(us)") == 0 ? "(us)" : heading;
    memmove(out, heading, strlen(heading) + 1);
    if (is_metric(name) && !text_starts_with(name, "task_") && !text_starts_with(name, "wait_"))
        return name;
    free(name);
    return NULL;
}

static uint32_t read_device(struct reading_of_set *reading)
{
    struct table *table = &reading->table;
    uint32_t index = (uint32_t)cell_whole(table, table->places[DEVICE], UINT32_MAX - 1);
    if (!map_get(&reading->devices, index))
        map_put(&reading->devices, index,
                gather_device(reading->import, reading->set->host,
                              &(struct meta_device){.index = index, .backend = "ascend", .name = "Ascend"}));
    return map_get(&reading->devices, index);
}

static void read_task(struct reading_of_set *reading)
{
    struct table *table = &reading->table;
    struct piece *piece = piece_start(reading, SOURCE_OPERATORS, table->line);
    piece->is_timed = gather_time(reading, table->places[DURATION], TO_NS, false, &piece->duration_ns);
    bool is_in_us = table->places[START_US] != NO_CELL;
    size_t start = table->places[is_in_us ? START_US : START_NS];
    gather_time(reading, start, is_in_us ? TO_NS : 0, false, &piece->start_ns);
    /* As in a row of notes, or of totals. */
    if (!piece->start_ns && (!piece->is_timed || !cell_text(table, table->places[OP_NAME])[0])) {
        gather_warn(reading, table->places[piece->is_timed ? OP_NAME : DURATION],
                    "and there is no start, so such rows are left out");
        piece->line = 0;
        return;
    }
    if (piece->is_timed && !piece->start_ns && start != NO_CELL)
        gather_warn(reading, start, "so such rows have their durations, but the wall time leaves them out");
    bool by_type = reading->import->by_op_type && !number_is_absent(cell_text(table, table->places[OP_TYPE]));
    piece->name = gather_name(reading, table->places[by_type ? OP_TYPE : OP_NAME]);
    piece->stands_alone = true;
    piece->key = (struct sorter_key){process_number(reading, "", ANY_PID), piece->start_ns};
    piece->device = read_device(reading);
    piece->details[DETAIL_STREAM] = cell_whole(table, table->places[STREAM], UINT64_MAX);
    piece->details[DETAIL_CORRELATION] = cell_whole(table, table->places[TASK], UINT64_MAX);
    piece->details[DETAIL_GRID_X] = cell_whole(table, table->places[BLOCKS], UINT64_MAX);
    piece->queue = piece->details[DETAIL_STREAM] + 1;
}

/* torch_npu leaves the op_summary beside its kernel_details.csv. Ask at a file's first task. */
static bool repeats_summary(struct reading_of_set *reading)
{
    const struct piece *piece = &reading->piece;
    char *task =
        heap_format("task %" PRIu32 " %" PRIu64 " %" PRIu64 " %s", reading->set->pass, piece->start_ns,
                    piece->duration_ns, cell_text(&reading->table, reading->table.places[OP_NAME]));
    bool is_summary = reading->table.layout == &msprof_operators;
    bool repeats = !is_summary && string_set_find(&reading->import->first_rows, task);
    if (is_summary)
        string_set_add(&reading->import->first_rows, task);
    free(task);
    return repeats;
}

void msprof_read_operators(struct reading_of_set *reading)
{
    if (reading->import->by_op_type && reading->table.places[OP_TYPE] == NO_CELL)
        table_fail(&reading->table, "there is no column %s for --op-type",
                   reading->table.layout->columns[OP_TYPE].name);
    gather_find_counter_columns(reading, metric_name);
    for (uint64_t tasks = 0; gather_row(reading);) {
        read_task(reading);
        if (!reading->piece.line)
            continue;
        if (!tasks++ && repeats_summary(reading)) {
            reading->piece.line = 0;
            break;
        }
        gather_counter_columns(reading);
    }
}
