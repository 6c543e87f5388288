/* The state that an import's steps share. files.c finds the files. A reader for each format (rocpd.c,
 * rocprof_*.c, msprof_csv.c) turns their rows into parts of dispatches, dispatch_parts.c sorts and joins
 * those, and write_run.c writes them. */
#ifndef ERGON_IMPORT_IMPORTER_H
#define ERGON_IMPORT_IMPORTER_H

#include <string.h>

#include "base/containers/sorter.h"
#include "base/warnings/list.h"
#include "devices/core/work_names.h"
#include "format/read/codec.h"
#include "format/record/builder.h"
#include "import/import.h"
#include "import/tables/csv_table.h"

/* What follows a value in a message. */
#define COUNT_TOO_LARGE "which is too large; leave that counter out with -e"

/* A set's files are read in this order. */
enum source_kind {
    SOURCE_AGENTS,
    SOURCE_WORKLOAD, /* rocprofiler-compute's; its parts are of the next kind */
    SOURCE_COUNTERS,
    SOURCE_TRACE,
    SOURCE_OPERATORS,
    SOURCE_KERNEL_DETAILS, /* the same rows under other headings; its parts are of the kind above */
    SOURCE_DATABASE,
    SOURCE_KINDS,
};

/* The files that speak of the same dispatches. */
struct file_set {
    const char *directory;
    const char *prefix;
    const char *paths[SOURCE_KINDS]; /* NULL for those that it lacks */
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
    const char *name;
    bool is_used;           /* a file can also name counters that no dispatch has */
    bool is_ratio;          /* by its definition */
    uint32_t slot_plus_one; /* 0 if it is not chosen */
    uint32_t place;         /* among the counts of the part that had it last */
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
struct dispatch_part {
    struct sorter_key key; /* its process, and its place there */
    enum source_kind kind;
    uint64_t line;     /* in a database, the row's id plus 1 */
    bool stands_alone; /* other parts with its key are other dispatches */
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

struct import {
    const struct import_options *options;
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
    struct string_set texts;            /* that those and the sets point into */
    struct string_set first_rows;
    struct sorter sorter;
    byte_string scratch;
    uint64_t dispatch_count;
};

static inline const struct file_set *set_of_process(const struct import *import, uint64_t process)
{
    return &import->sets.items[import->processes.items[process].set];
}

/* files.c */

bool files_find(struct import *import, char **operands, int operand_count);
bool files_read(struct import *import);

/* In a file with a column for each counter. */
struct counter_column {
    size_t place;
    uint32_t counter;
};

struct set_reader {
    struct import *import;
    uint32_t number;
    struct file_set *set;
    struct table table;
    struct dispatch_part part; /* that is being read; none while its line is 0 */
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
void rocprof_read_agents(struct set_reader *reader);
void rocprof_read_counters(struct set_reader *reader);
void rocprof_read_trace(struct set_reader *reader);
void rocprof_read_workload(struct set_reader *reader);
void msprof_read_operators(struct set_reader *reader);

/* Notes which ids a file of kernels has, before any of the set is read. */
void rocprof_note_columns(struct file_set *set, const struct table *table);

/* The id of the device that a row's Agent_Id names, or 0. */
uint32_t rocprof_device(struct set_reader *reader, const char *agent);

/* rocpd.c */

#define ROCPD_KERNELS "rocpd_kernel_dispatch"
#define ROCPD_COPIES "rocpd_memory_copy"

/* Fails the import if the file is no sound SQLite database, or if it `must_be` rocprofv3's and is not. */
bool rocpd_is_one(struct import *import, const char *path, bool must_be);
void rocpd_read(struct set_reader *reader);

/* import.c */

/* Each keeps only the first error, and returns false. The second frees its message, which may be NULL. */
bool import_fail(struct import *import, const char *format, ...) PRINTF_LIKE(2);
bool import_take_error(struct import *import, char *message);

/* Whether a warning of that row has yet to be given. Each is given once. */
bool import_must_warn(struct import *import, const char *row);

/* The id of the device with that host, backend and index, adding one that is new. */
uint32_t import_device(struct import *import, const char *host, const struct meta_device *like);

/* csv_rows.c */

/* Moves to the next row. */
bool csv_next_row(struct set_reader *reader);
void csv_warn(struct set_reader *reader, size_t place, const char *row);
uint32_t csv_kernel_name(struct set_reader *reader, size_t place);
void csv_count(struct set_reader *reader, uint32_t counter, size_t place);

/* Of the columns that the layout lacks, takes those to which `name_of` gives a name, for free(). The second
 * reads them in the current row. */
void csv_find_counter_columns(struct set_reader *reader, char *(*name_of)(const char *heading));
void csv_counter_columns(struct set_reader *reader);

bool csv_time(struct set_reader *reader, size_t place, int decimals, bool is_vital, uint64_t *time_ns);
void csv_check_times(struct set_reader *reader);

/* processes.c */

#define ANY_PID UINT32_MAX

/* Gives a process's number, adding one that is new. `guid` may be empty. */
uint32_t process_number(struct set_reader *reader, const char *guid, uint32_t pid);

/* Show it every dispatch, and then settle each process's start and clock. */
void process_observe(struct import *import, const struct dispatch_part *whole);
void processes_settle(struct import *import);

/* Whether its times are from 1970, and so common to all hosts. */
bool process_has_wall_clock(const struct import *import, const struct imported_process *process);

/* counters.c */

/* Numbers the counters from 0, adding one that is new. */
uint32_t counter_number(struct import *import, const char *name);

/* Adds a count to the part that is being read. Fails the import if a run has no room for its counter. */
struct count *counter_add_count(struct set_reader *reader, uint32_t number);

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

/* dispatch_parts.c */

/* Stores the part that is being read, if there is one, and starts the next. */
struct dispatch_part *part_start(struct set_reader *reader, enum source_kind kind, uint64_t line);
void part_store(struct set_reader *reader);

/* These two work for one part at a time. The first gives NULL if the part lacks the counter. */
struct count *part_find_count(const struct import *import, const struct dispatch_part *part,
                              uint32_t counter);
struct count *part_add_count(struct import *import, struct dispatch_part *part, uint32_t counter);

/* Visits each whole dispatch, by process and in order, with its counts in their slots' decimals. */
bool parts_each(struct import *import, void (*visit)(void *context, struct dispatch_part *whole),
                void *context);

/* write_run.c. Gives the run's directory. */
bool import_write_run(struct import *import, char **command, char directory[PATH_MAX]);

#endif
