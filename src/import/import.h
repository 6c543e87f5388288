/* An import, shared by its steps: finding the files (sources.c), reading them into pieces (rocpd.c,
 * rocprof.c, agents.c, msprof.c), sorting and joining those (pieces.c), and writing the run (rotation.c,
 * store.c). */
#ifndef ERGON_IMPORT_IMPORT_H
#define ERGON_IMPORT_IMPORT_H

#include "analysis/load/profile.h"
#include "base/containers/sorter.h"
#include "devices/core/aggregation.h"
#include "devices/core/work_names.h"
#include "import/tables/table.h"

/* What follows a value in a message. */
#define NO_COUNT "which is no count; such values are taken as not measured"
#define COUNT_TOO_LARGE "which is too large; leave that counter out with -e"

#define STREAMED_COUNTERS "streamed (SPM) counters are samples in time, and not the counts of kernels"

/* A set's files are read in this order. */
enum source_kind {
    SOURCE_AGENTS,
    SOURCE_WORKLOAD, /* rocprofiler-compute's; its pieces are of the next kind */
    SOURCE_COUNTERS,
    SOURCE_TRACE,
    SOURCE_OPERATORS,
    SOURCE_KERNEL_DETAILS, /* the same rows under other headings; its pieces are of the kind above */
    SOURCE_DATABASE,
    SOURCE_KINDS,
};

/* The files that speak of the same dispatches. */
struct file_set {
    char *directory;
    char *prefix;
    char *paths[SOURCE_KINDS]; /* NULL for those that it lacks */
    uint32_t pass;
    const char *host;
    uint32_t pid;         /* for rows that give none */
    bool trace_lacks_ids; /* it has no Dispatch_Id */
    bool lacks_guids;     /* its trace or its counters have no Guid */
    bool has_counts;
};

/* The last of its files, to name it by. */
static inline const char *set_path(const struct file_set *set)
{
    enum source_kind kind = SOURCE_KINDS - 1;
    while (kind && !set->paths[kind])
        kind--;
    return set->paths[kind];
}

static inline bool set_is_of_ascend(const struct file_set *set)
{
    return set->paths[SOURCE_OPERATORS] || set->paths[SOURCE_KERNEL_DETAILS];
}

struct counter {
    uint32_t slot_plus_one; /* 0 if it is not chosen */
    uint32_t place;         /* among the counts of the piece that had it last */
};

struct counter_slot {
    const char *name;
    uint32_t decimals;
    double sum;
    bool is_ratio;    /* its sum over calls means nothing */
    bool is_optional; /* where it is absent it does not apply, and is not to be estimated */
};

struct imported_process {
    uint32_t set;
    uint32_t pid;
    const char *host;
    bool is_copy;      /* of one in another set, so it is left out */
    uint64_t start_ns; /* of its work; 0 if it has no times */
    uint64_t end_ns;
    uint64_t shift_ns; /* to add to its times */
};

/* A counter that was on, chosen or not. */
struct count {
    uint32_t counter;
    bool has_value;
    uint8_t decimals;
    uint64_t value;
};

/* What some rows say of one dispatch. */
struct piece {
    struct sorter_key key; /* its process, and its place there */
    enum source_kind kind;
    uint64_t line;     /* in a database, the row's id plus 1 */
    bool stands_alone; /* other pieces with its key are other dispatches */
    bool is_timed;
    bool is_transfer;
    uint32_t name;
    /* As in struct dispatch, whose room for every counter would be too slow to clear for each row. */
    uint32_t tid;
    uint32_t device;
    uint64_t number;
    uint64_t queue;
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t details[DETAIL_COUNT];
    VECTOR(struct count) counts;
};

/* Zero it to start, but for the options. */
struct import {
    struct string_set patterns; /* of -e */
    char decimal_mark;
    bool by_op_type;

    char *error;
    struct string_set warnings;
    struct string_set warned_of;
    VECTOR(struct file_set) sets;
    VECTOR(struct imported_process) processes;
    struct string_set guids;
    VECTOR(uint32_t) guid_owners; /* the first process of each */
    struct string_set names;
    struct string_set counter_names;
    VECTOR(struct counter) counters;
    VECTOR(struct counter_slot) slots;
    struct string_set device_keys;
    VECTOR(struct meta_device) devices; /* each id is its index plus 1 */
    struct string_set texts;            /* that those point into */
    struct string_set first_rows;
    struct sorter sorter;
    byte_string scratch;
    uint64_t dispatch_count;
};

static inline const struct file_set *set_of_process(const struct import *import, uint64_t process)
{
    return &import->sets.items[import->processes.items[process].set];
}

/* sources.c */

bool sources_find(struct import *import, char **operands, int operand_count);
bool sources_read(struct import *import);

/* In a file with a column for each counter. */
struct counter_column {
    size_t place;
    char *name;
    uint32_t counter_plus_one; /* 0 until it has had a value */
};

struct reading_of_set {
    struct import *import;
    uint32_t number;
    struct file_set *set;
    struct table table;
    struct piece piece; /* that is being read; none while its line is 0 */
    VECTOR(struct counter_column) counter_columns;
    struct string_set guids;
    struct map processes; /* by Guid and pid: the number plus 1 */
    struct map devices;   /* by an agent's number */
    struct map pids;      /* by device and thread: the pid plus 1 */
    uint64_t wide_times;  /* in this file, with more digits than a spreadsheet keeps */
    uint64_t wide_times_cut;
    bool met_row;
};

extern const struct layout rocprof_agents, rocprof_counters, rocprof_trace, rocprof_workload,
    msprof_operators, msprof_kernel_details;

/* Each of these reads the rows of an open table. */
void rocprof_read_agents(struct reading_of_set *reading);
void rocprof_read_counters(struct reading_of_set *reading);
void rocprof_read_trace(struct reading_of_set *reading);
void rocprof_read_workload(struct reading_of_set *reading);
void msprof_read_operators(struct reading_of_set *reading);

/* rocpd.c */

#define ROCPD_KERNELS "rocpd_kernel_dispatch"
#define ROCPD_COPIES "rocpd_memory_copy"

/* Fails the import if the file is no sound SQLite database, or if it `must_be` rocprofv3's and is not. */
bool rocpd_is_one(struct import *import, const char *path, bool must_be);
void rocpd_read(struct reading_of_set *reading);

/* Notes which ids a file of kernels has, before any of the set is read. */
void rocprof_note_columns(struct file_set *set, const struct table *table);

/* The id of the device that a row's Agent_Id names, or 0. */
uint32_t rocprof_device(struct reading_of_set *reading, const char *agent);

/* gather.c. The first keeps only the first error, and returns false. Both free their message. */
bool import_fail(struct import *import, char *message);
void import_warn(struct import *import, const char *topic, char *message); /* once for a topic */

/* Moves to the next row. */
bool gather_row(struct reading_of_set *reading);
void gather_warn(struct reading_of_set *reading, size_t place, const char *what);
uint32_t gather_device(struct import *import, const char *host, const struct meta_device *like);
uint32_t gather_name(struct reading_of_set *reading, size_t place);
void gather_count(struct reading_of_set *reading, uint32_t counter, size_t place);

/* Of the columns that the layout lacks, takes those to which `name_of` gives a name, for free(). The second
 * reads them in the current row. */
void gather_find_counter_columns(struct reading_of_set *reading, char *(*name_of)(const char *heading));
void gather_counter_columns(struct reading_of_set *reading);

bool gather_time(struct reading_of_set *reading, size_t place, int decimals, bool is_vital,
                 uint64_t *time_ns);
void gather_check_times(struct reading_of_set *reading);

/* processes.c */

#define ANY_PID UINT32_MAX

/* Gives a process's number, adding one that is new. `guid` may be empty. */
uint32_t process_number(struct reading_of_set *reading, const char *guid, uint32_t pid);

/* Show it every dispatch, and then settle each process's start and clock. */
void process_observe(struct import *import, const struct piece *whole);
void processes_settle(struct import *import);

/* Whether its times are from 1970, and so common to all hosts. */
bool process_has_wall_clock(const struct import *import, const struct imported_process *process);

/* counters.c */

/* Numbers the counters from 0, adding one that is new. Fails the import if a run has no room for it. */
uint32_t counter_number(struct reading_of_set *reading, const char *name);

/* NULL if it is left out. */
static inline struct counter_slot *counter_slot(const struct import *import, uint32_t counter)
{
    uint32_t slot_plus_one = import->counters.items[counter].slot_plus_one;
    return slot_plus_one ? &import->slots.items[slot_plus_one - 1] : NULL;
}

/* Gives a value to the count of a counter that has a slot. Returns false if it is too large. */
bool counter_set_value(struct import *import, struct count *count, const struct number *number);

/* Once all is read: checks the choice of counters, and settles their decimals. */
bool counters_finish(struct import *import);

/* pieces.c */

/* Stores the piece that is being read, if there is one, and starts the next. */
struct piece *piece_start(struct reading_of_set *reading, enum source_kind kind, uint64_t line);
void piece_store(struct reading_of_set *reading);

/* These two work for one piece at a time. The first gives NULL if the piece lacks the counter. */
struct count *piece_find_count(const struct import *import, const struct piece *piece, uint32_t counter);
struct count *piece_add_count(struct import *import, struct piece *piece, uint32_t counter);

/* Visits each whole dispatch, by process and in order, with its counts in their slots' decimals. */
bool pieces_each(struct import *import, void (*visit)(void *context, struct piece *whole), void *context);

/* store.c. Gives the run's directory. */
bool store_run(struct import *import, const char *requested, char **command, char directory[PATH_MAX]);

#endif
