/* msprof's op_summary, with a row for each task and a column for each metric, and the kernel_details.csv that
 * torch_npu makes of it. */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/warnings/codes.h"
#include "import/importer.h"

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

static uint32_t read_device(struct set_reader *reader)
{
    uint32_t index = column_u32(&reader->table, DEVICE);
    if (!map_get(&reader->devices, index))
        map_put(&reader->devices, index,
                import_device(reader->import, reader->set->host,
                              &(struct meta_device){.index = index, .backend = "ascend", .name = "Ascend"}));
    return map_get(&reader->devices, index);
}

static void read_task(struct set_reader *reader)
{
    struct table *table = &reader->table;
    struct dispatch_part *part = part_start(reader, SOURCE_OPERATORS, table->line);
    part->is_timed = csv_time(reader, table->places[DURATION], TO_NS, false, &part->duration_ns);
    bool is_in_us = table->places[START_US] != NO_CELL;
    size_t start = table->places[is_in_us ? START_US : START_NS];
    csv_time(reader, start, is_in_us ? TO_NS : 0, false, &part->start_ns);
    /* As in a row of notes, or of totals. */
    if (!part->start_ns && (!part->is_timed || !cell_text(table, table->places[OP_NAME])[0])) {
        csv_warn(reader, table->places[part->is_timed ? OP_NAME : DURATION],
                 WARN_ROWS_WITHOUT_START_LEFT_OUT);
        part->line = 0;
        return;
    }
    if (part->is_timed && !part->start_ns && start != NO_CELL)
        csv_warn(reader, start, WARN_START_MISSING);
    bool by_type =
        reader->import->options->by_op_type && !number_is_absent(cell_text(table, table->places[OP_TYPE]));
    part->name = csv_kernel_name(reader, table->places[by_type ? OP_TYPE : OP_NAME]);
    part->stands_alone = true;
    part->key = (struct sorter_key){process_number(reader, "", ANY_PID), part->start_ns};
    part->device = read_device(reader);
    part->details[DETAIL_STREAM] = column_u64(table, STREAM);
    part->details[DETAIL_CORRELATION] = column_u64(table, TASK);
    part->details[DETAIL_GRID_X] = column_u64(table, BLOCKS);
    part->queue = part->details[DETAIL_STREAM] + 1;
}

/* torch_npu leaves the op_summary beside its kernel_details.csv. Ask at a file's first task. */
static bool repeats_summary(struct set_reader *reader)
{
    const struct dispatch_part *part = &reader->part;
    AUTO_FREE char *task =
        heap_format("task %" PRIu32 " %" PRIu64 " %" PRIu64 " %s", reader->set->pass, part->start_ns,
                    part->duration_ns, cell_text(&reader->table, reader->table.places[OP_NAME]));
    if (reader->table.layout != &msprof_operators)
        return string_set_find(&reader->import->first_rows, task);
    string_set_add(&reader->import->first_rows, task);
    return false;
}

void msprof_read_operators(struct set_reader *reader)
{
    if (reader->import->options->by_op_type && reader->table.places[OP_TYPE] == NO_CELL)
        table_fail(&reader->table, "there is no column %s for --op-type",
                   reader->table.layout->columns[OP_TYPE].name);
    csv_find_counter_columns(reader, metric_name);
    for (uint64_t tasks = 0; csv_next_row(reader);) {
        read_task(reader);
        if (!reader->part.line)
            continue;
        if (!tasks++ && repeats_summary(reader)) {
            reader->part.line = 0;
            break;
        }
        csv_counter_columns(reader);
    }
}
