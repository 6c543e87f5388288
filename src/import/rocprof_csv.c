/* rocprofv3's counter_collection.csv, with a row for each counter of a dispatch, its kernel_trace.csv, and
 * the files that rocprofiler-compute makes of them. */
#include <fnmatch.h>

#include "import/importer.h"

/* The first are those of enum dispatch_detail. */
enum {
    KERNEL_NAME = DETAIL_COUNT,
    START,
    END,
    DISPATCH_ID,
    AGENT,
    QUEUE,
    GUID,
    PID,
    PROCESS,
    THREAD,
    GRID,
    WORKGROUP,
    COUNTER_NAME,
    COUNTER_VALUE,
};

static const struct column columns[] = {
    [DETAIL_GRID_X] = {"Grid_Size_X", CELL_WHOLE, NULL},
    [DETAIL_GRID_Y] = {"Grid_Size_Y", CELL_WHOLE, NULL},
    [DETAIL_GRID_Z] = {"Grid_Size_Z", CELL_WHOLE, NULL},
    [DETAIL_WORKGROUP_X] = {"Workgroup_Size_X", CELL_WHOLE, NULL},
    [DETAIL_WORKGROUP_Y] = {"Workgroup_Size_Y", CELL_WHOLE, NULL},
    [DETAIL_WORKGROUP_Z] = {"Workgroup_Size_Z", CELL_WHOLE, NULL},
    [DETAIL_LOCAL_BYTES] = {"LDS_Block_Size", CELL_WHOLE, "Group_Segment_Size"},
    [DETAIL_SCRATCH_BYTES] = {"Scratch_Size", CELL_WHOLE, "Private_Segment_Size"},
    [DETAIL_VECTOR_REGISTERS] = {"VGPR_Count", CELL_WHOLE, NULL},
    [DETAIL_ACCUMULATOR_REGISTERS] = {"Accum_VGPR_Count", CELL_WHOLE, NULL},
    [DETAIL_SCALAR_REGISTERS] = {"SGPR_Count", CELL_WHOLE, NULL},
    [DETAIL_CORRELATION] = {"Correlation_Id", CELL_WHOLE, NULL},
    [DETAIL_STREAM] = {"Stream_Id", CELL_WHOLE, NULL},
    [KERNEL_NAME] = {"Kernel_Name", CELL_TEXT, NULL},
    [START] = {"Start_Timestamp", CELL_WHOLE, NULL},
    [END] = {"End_Timestamp", CELL_WHOLE, NULL},
    [DISPATCH_ID] = {"Dispatch_Id", CELL_WHOLE, NULL},
    [AGENT] = {"Agent_Id", CELL_TEXT, NULL},
    [QUEUE] = {"Queue_Id", CELL_WHOLE, NULL},
    [GUID] = {"Guid", CELL_TEXT, NULL},
    [PID] = {"Pid", CELL_TEXT, NULL},
    [PROCESS] = {"Process_Id", CELL_WHOLE, NULL},
    [THREAD] = {"Thread_Id", CELL_WHOLE, NULL},
    [GRID] = {"Grid_Size", CELL_WHOLE, NULL},
    [WORKGROUP] = {"Workgroup_Size", CELL_WHOLE, NULL},
    [COUNTER_NAME] = {"Counter_Name", CELL_TEXT, NULL},
    [COUNTER_VALUE] = {"Counter_Value", CELL_DECIMAL, NULL},
};

_Static_assert(ARRAY_SIZE(columns) <= LAYOUT_COLUMNS_MAX, "a table has a place for each");

const struct layout rocprof_counters = {"counter_collection.csv", columns, ARRAY_SIZE(columns),
                                        1ULL << KERNEL_NAME | 1ULL << DISPATCH_ID | 1ULL << COUNTER_NAME |
                                            1ULL << COUNTER_VALUE};
const struct layout rocprof_trace = {"kernel_trace.csv", columns, COUNTER_NAME,
                                     1ULL << KERNEL_NAME | 1ULL << START | 1ULL << END};

/* rocprofiler-compute joins its passes by Dispatch_ID, so their pids and Guids would only split a dispatch.
 * Its timestamps can be the means of the passes', with fractions. */
static const struct column workload_columns[] = {
    [DETAIL_LOCAL_BYTES] = {"LDS_Per_Workgroup", CELL_WHOLE, NULL},
    [DETAIL_SCRATCH_BYTES] = {"Scratch_Per_Workitem", CELL_WHOLE, NULL},
    [DETAIL_VECTOR_REGISTERS] = {"Arch_VGPR", CELL_WHOLE, NULL},
    [DETAIL_ACCUMULATOR_REGISTERS] = {"Accum_VGPR", CELL_WHOLE, NULL},
    [DETAIL_SCALAR_REGISTERS] = {"SGPR", CELL_WHOLE, NULL},
    [KERNEL_NAME] = {"Kernel_Name", CELL_TEXT, NULL},
    [START] = {"Start_Timestamp", CELL_DECIMAL, NULL},
    [END] = {"End_Timestamp", CELL_DECIMAL, NULL},
    [DISPATCH_ID] = {"Dispatch_ID", CELL_WHOLE, NULL},
    [AGENT] = {"GPU_ID", CELL_TEXT, NULL},
    [QUEUE] = {"Queue_ID", CELL_WHOLE, NULL},
    [THREAD] = {"TID", CELL_WHOLE, NULL},
    [GRID] = {"Grid_Size", CELL_WHOLE, NULL},
    [WORKGROUP] = {"Workgroup_Size", CELL_WHOLE, NULL},
    [COUNTER_NAME] = {"Counter_Name", CELL_TEXT, NULL},
    [COUNTER_VALUE] = {"Counter_Value", CELL_DECIMAL, NULL},
};

const struct layout rocprof_workload = {"pmc_perf.csv", workload_columns, ARRAY_SIZE(workload_columns),
                                        1ULL << KERNEL_NAME | 1ULL << DISPATCH_ID | 1ULL << AGENT |
                                            1ULL << GRID | 1ULL << DETAIL_VECTOR_REGISTERS};

/* The first release of `rocpd convert` heads its counters' Guid with Pid, beside a Process_Id. */
static size_t guid_place(const struct table *table)
{
    return table->places[table->places[GUID] == NO_CELL && table->places[PROCESS] != NO_CELL ? PID : GUID];
}

void rocprof_note_columns(struct file_set *set, const struct table *table)
{
    set->trace_lacks_ids |= table->places[DISPATCH_ID] == NO_CELL;
    set->lacks_guids |= guid_place(table) == NO_CELL;
}

static void read_times(struct set_reader *reader, struct dispatch_part *part)
{
    struct table *table = &reader->table;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    csv_time(reader, table->places[START], 0, true, &start_ns);
    csv_time(reader, table->places[END], 0, true, &end_ns);
    /* rocprofv3 writes 0 for a time that it did not get. */
    part->is_timed = start_ns && end_ns;
    if (part->is_timed && end_ns < start_ns)
        cell_fail(table, table->places[END], "which is before Start_Timestamp; the file may be cut short");
    else if (start_ns && cell_ends_file(table, table->places[END]) &&
             !row_cell(&table->row, table->places[END])[0])
        cell_fail(table, table->places[END], "and the file ends there; it may be cut short");
    part->start_ns = start_ns;
    part->duration_ns = excess(end_ns, start_ns);
}

static struct dispatch_part *read_dispatch(struct set_reader *reader, enum source_kind kind)
{
    struct table *table = &reader->table;
    struct dispatch_part *part = part_start(reader, kind, table->line);
    part->name = csv_kernel_name(reader, table->places[KERNEL_NAME]);
    part->device = rocprof_device(reader, cell_text(table, table->places[AGENT]));
    if (!part->device)
        cell_fail(table, table->places[AGENT], "which is not like 'Agent 1'");
    part->tid = column_u32(table, THREAD);
    part->number = column_u64(table, DISPATCH_ID);
    part->queue = max_u64(column_u64(table, QUEUE), 1);
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        part->details[detail] = column_u64(table, detail);
    if (!part->details[DETAIL_GRID_X])
        part->details[DETAIL_GRID_X] = column_u64(table, GRID);
    if (!part->details[DETAIL_WORKGROUP_X])
        part->details[DETAIL_WORKGROUP_X] = column_u64(table, WORKGROUP);
    read_times(reader, part);
    return part;
}

/* What pairs the rows of one dispatch. */
static uint64_t read_id(struct set_reader *reader)
{
    struct table *table = &reader->table;
    int column = reader->set->trace_lacks_ids ? DETAIL_CORRELATION : DISPATCH_ID;
    if (table->places[column] == NO_CELL)
        table_fail(table, "no Dispatch_Id or Correlation_Id pairs the kernel trace with the counters; import "
                          "one of those files alone");
    else
        column_require(table, column);
    return column_u64(table, column);
}

static const char *read_guid(struct set_reader *reader)
{
    struct table *table = &reader->table;
    const char *guid = reader->set->lacks_guids ? "" : cell_text(table, guid_place(table));
    if (!reader->set->lacks_guids && !guid[0])
        cell_fail(table, guid_place(table), "but every row needs one; remove a row that is not data");
    return guid;
}

static uint64_t thread_key(const struct dispatch_part *part)
{
    return (uint64_t)part->device << 32 | part->tid;
}

static bool goes_on(const struct set_reader *reader, const struct dispatch_part *part, struct sorter_key key,
                    uint32_t counter)
{
    const struct table *table = &reader->table;
    return key.major == part->key.major && key.minor == part->key.minor &&
           !part_find_count(reader->import, part, counter) &&
           strcmp(cell_text(table, table->places[KERNEL_NAME]),
                  reader->import->names.strings.items[part->name]) == 0;
}

void rocprof_read_counters(struct set_reader *reader)
{
    struct table *table = &reader->table;
    struct dispatch_part *part = &reader->part;
    while (csv_next_row(reader)) {
        const char *name = cell_text(table, table->places[COUNTER_NAME]);
        uint32_t pid = table->places[PROCESS] == NO_CELL ? reader->set->pid : column_u32(table, PROCESS);
        struct sorter_key key = {process_number(reader, read_guid(reader), pid), read_id(reader)};
        if (!name[0])
            cell_fail(table, table->places[COUNTER_NAME], "but every row needs one");
        uint32_t counter = counter_number(reader->import, name);
        if (!part->line || !goes_on(reader, part, key, counter)) {
            read_dispatch(reader, SOURCE_COUNTERS);
            part->key = key;
            if (!reader->pids.count)
                reader->set->pid = pid;
            if (!map_get(&reader->pids, thread_key(part)))
                map_put(&reader->pids, thread_key(part), pid + 1);
        }
        csv_count(reader, counter, table->places[COUNTER_VALUE]);
    }
}

void rocprof_read_trace(struct set_reader *reader)
{
    while (csv_next_row(reader)) {
        struct dispatch_part *part = read_dispatch(reader, SOURCE_TRACE);
        /* The file has no pids. */
        const char *guid = read_guid(reader);
        uint32_t known = map_get(&reader->pids, thread_key(part));
        part->key.major = process_number(reader, guid,
                                         guid[0] ? ANY_PID
                                         : known ? known - 1
                                                 : reader->set->pid);
        part->stands_alone = !reader->set->has_counts;
        part->key.minor =
            part->stands_alone && reader->set->trace_lacks_ids ? part->start_ns : read_id(reader);
    }
}

/* For free(); NULL for what tells of the dispatch. Each pass repeats those columns, with a number. */
static char *workload_counter_name(const char *heading)
{
    static const char *const others[] = {
        "",           "wave?size*", "obj",  "obj_*",      "sig",        "sig_*",   "queue?index*",
        "pid",        "guid",       "node", "DispatchNs", "CompleteNs", "*[ _]id", "*[ _]id[ _][0-9]*",
        "XCC?Index*", "Unnamed*"};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        if (fnmatch(others[i], heading, FNM_CASEFOLD) == 0)
            return NULL;
    return heap_format("%s", heading);
}

/* It has a row for each counter of a dispatch, or a column. */
void rocprof_read_workload(struct set_reader *reader)
{
    struct table *table = &reader->table;
    if ((table->places[COUNTER_NAME] == NO_CELL) != (table->places[COUNTER_VALUE] == NO_CELL))
        table_fail(table, "this header has only one of the columns Counter_Name and Counter_Value");
    if (table->places[COUNTER_NAME] != NO_CELL) {
        rocprof_read_counters(reader);
        return;
    }
    csv_find_counter_columns(reader, workload_counter_name);
    while (csv_next_row(reader)) {
        struct dispatch_part *part = read_dispatch(reader, SOURCE_COUNTERS);
        part->key = (struct sorter_key){process_number(reader, "", ANY_PID), read_id(reader)};
        part->stands_alone = true;
        csv_counter_columns(reader);
    }
}
