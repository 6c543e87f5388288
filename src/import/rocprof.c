/* rocprofv3's counter_collection.csv, with a row for each counter of a dispatch, its kernel_trace.csv, and
 * the files that rocprofiler-compute makes of them. */
#include <fnmatch.h>

#include "import/import.h"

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

static uint64_t whole(struct table *table, int column)
{
    return cell_whole(table, table->places[column], UINT64_MAX);
}

static uint32_t small(struct table *table, int column)
{
    return (uint32_t)cell_whole(table, table->places[column], UINT32_MAX - 1);
}

static void read_times(struct reading_of_set *reading, struct piece *piece)
{
    struct table *table = &reading->table;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    gather_time(reading, table->places[START], 0, true, &start_ns);
    gather_time(reading, table->places[END], 0, true, &end_ns);
    /* rocprofv3 writes 0 for a time that it did not get. */
    piece->is_timed = start_ns && end_ns;
    if (piece->is_timed && end_ns < start_ns)
        cell_fail(table, table->places[END], "which is before Start_Timestamp; the file may be cut short");
    else if (start_ns && cell_ends_file(table, table->places[END]) &&
             !row_cell(&table->row, table->places[END])[0])
        cell_fail(table, table->places[END], "and the file ends there; it may be cut short");
    piece->start_ns = start_ns;
    piece->duration_ns = excess(end_ns, start_ns);
}

static struct piece *read_dispatch(struct reading_of_set *reading, enum source_kind kind)
{
    struct table *table = &reading->table;
    struct piece *piece = piece_start(reading, kind, table->line);
    piece->name = gather_name(reading, table->places[KERNEL_NAME]);
    piece->device = rocprof_device(reading, cell_text(table, table->places[AGENT]));
    if (!piece->device)
        cell_fail(table, table->places[AGENT], "which is not like 'Agent 1'");
    piece->tid = small(table, THREAD);
    piece->number = whole(table, DISPATCH_ID);
    piece->queue = max_u64(whole(table, QUEUE), 1);
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        piece->details[detail] = whole(table, detail);
    if (!piece->details[DETAIL_GRID_X])
        piece->details[DETAIL_GRID_X] = whole(table, GRID);
    if (!piece->details[DETAIL_WORKGROUP_X])
        piece->details[DETAIL_WORKGROUP_X] = whole(table, WORKGROUP);
    read_times(reading, piece);
    return piece;
}

/* What pairs the rows of one dispatch. */
static uint64_t read_id(struct reading_of_set *reading)
{
    struct table *table = &reading->table;
    int column = reading->set->trace_lacks_ids ? DETAIL_CORRELATION : DISPATCH_ID;
    if (table->places[column] == NO_CELL)
        table_fail(table, "no Dispatch_Id or Correlation_Id pairs the kernel trace with the counters; import "
                          "one of those files alone");
    else if (number_is_absent(row_cell(&table->row, table->places[column])))
        cell_fail(table, table->places[column], "but every row needs one; remove a row that is not data");
    return whole(table, column);
}

static const char *read_guid(struct reading_of_set *reading)
{
    struct table *table = &reading->table;
    const char *guid = reading->set->lacks_guids ? "" : cell_text(table, guid_place(table));
    if (!reading->set->lacks_guids && !guid[0])
        cell_fail(table, guid_place(table), "but every row needs one; remove a row that is not data");
    return guid;
}

static uint64_t thread_key(const struct piece *piece)
{
    return (uint64_t)piece->device << 32 | piece->tid;
}

static bool goes_on(const struct reading_of_set *reading, const struct piece *piece, struct sorter_key key,
                    uint32_t counter)
{
    const struct table *table = &reading->table;
    return key.major == piece->key.major && key.minor == piece->key.minor &&
           !piece_find_count(reading->import, piece, counter) &&
           strcmp(cell_text(table, table->places[KERNEL_NAME]),
                  reading->import->names.strings.items[piece->name]) == 0;
}

void rocprof_read_counters(struct reading_of_set *reading)
{
    struct table *table = &reading->table;
    struct piece *piece = &reading->piece;
    while (gather_row(reading)) {
        const char *name = cell_text(table, table->places[COUNTER_NAME]);
        uint32_t pid = table->places[PROCESS] == NO_CELL ? reading->set->pid : small(table, PROCESS);
        struct sorter_key key = {process_number(reading, read_guid(reading), pid), read_id(reading)};
        if (!name[0])
            cell_fail(table, table->places[COUNTER_NAME], "but every row needs one");
        uint32_t counter = counter_number(reading, name);
        if (!piece->line || !goes_on(reading, piece, key, counter)) {
            read_dispatch(reading, SOURCE_COUNTERS);
            piece->key = key;
            if (!reading->pids.count)
                reading->set->pid = pid;
            if (!map_get(&reading->pids, thread_key(piece)))
                map_put(&reading->pids, thread_key(piece), pid + 1);
        }
        gather_count(reading, counter, table->places[COUNTER_VALUE]);
    }
}

void rocprof_read_trace(struct reading_of_set *reading)
{
    while (gather_row(reading)) {
        struct piece *piece = read_dispatch(reading, SOURCE_TRACE);
        /* The file has no pids. */
        const char *guid = read_guid(reading);
        uint32_t known = map_get(&reading->pids, thread_key(piece));
        piece->key.major = process_number(reading, guid,
                                          guid[0] ? ANY_PID
                                          : known ? known - 1
                                                  : reading->set->pid);
        piece->stands_alone = !reading->set->has_counts;
        piece->key.minor =
            piece->stands_alone && reading->set->trace_lacks_ids ? piece->start_ns : read_id(reading);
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
void rocprof_read_workload(struct reading_of_set *reading)
{
    struct table *table = &reading->table;
    if ((table->places[COUNTER_NAME] == NO_CELL) != (table->places[COUNTER_VALUE] == NO_CELL))
        table_fail(table, "this header has only one of the columns Counter_Name and Counter_Value");
    if (table->places[COUNTER_NAME] != NO_CELL) {
        rocprof_read_counters(reading);
        return;
    }
    gather_find_counter_columns(reading, workload_counter_name);
    while (gather_row(reading)) {
        struct piece *piece = read_dispatch(reading, SOURCE_COUNTERS);
        piece->key = (struct sorter_key){process_number(reading, "", ANY_PID), read_id(reading)};
        piece->stands_alone = true;
        gather_counter_columns(reading);
    }
}
