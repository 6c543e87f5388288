/* Finds the files to import, and which of them belong together. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "format/read/reader.h"
#include "import/importer.h"
#include "import/tables/database.h"

#define DEFAULT_HOST "imported"

/* By kind, which is the order in which headers are tried. A database has none, which ends the list. */
static const struct layout *const source_layouts[SOURCE_KINDS] = {&rocprof_agents,   &rocprof_workload,
                                                                  &rocprof_counters, &rocprof_trace,
                                                                  &msprof_operators, &msprof_kernel_details};

static const struct {
    const char *stem; /* of the name that its tool gives it */
    void (*read)(struct set_reader *reader);
    bool is_joined; /* with the others of its folder and prefix */
} kinds[SOURCE_KINDS] = {
    [SOURCE_AGENTS] = {"agent_info", rocprof_read_agents, true},
    [SOURCE_WORKLOAD] = {"pmc_perf", rocprof_read_workload, false},
    [SOURCE_COUNTERS] = {"counter_collection", rocprof_read_counters, true},
    [SOURCE_TRACE] = {"kernel_trace", rocprof_read_trace, true},
    [SOURCE_OPERATORS] = {"op_summary", msprof_read_operators, false},
    [SOURCE_KERNEL_DETAILS] = {"kernel_details", msprof_read_operators, false},
    [SOURCE_DATABASE] = {"results.db", rocpd_read, false},
};

enum {
    SEEN = 1,
    SEEN_AND_TAKEN
};

struct search {
    struct import *import;
    struct map seen; /* files and directories */
    uint64_t found;  /* under the current operand */
};

static uint64_t number_before(const char *text, const char *ending)
{
    char *end = NULL;
    uint64_t number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && strchr(ending, *end) && number < UINT32_MAX ? number : 0;
}

static bool set_is_joined(const struct file_set *set)
{
    for (enum source_kind kind = 0; kind < SOURCE_KINDS; kind++)
        if (set->paths[kind] && kinds[kind].is_joined)
            return true;
    return false;
}

/* Puts a file in the set that it belongs to, which may be new. */
static struct file_set *add_to_set(struct search *search, const char *path, enum source_kind kind)
{
    struct import *import = search->import;
    const char *name = basename(path);
    const char *stem = strstr(name, kinds[kind].stem);
    AUTO_FREE char *before_stem = heap_copy(name, stem ? (size_t)(stem - name) : 0);
    AUTO_FREE char *parent = heap_format("%.*s.", (int)(name - path), path);
    AUTO_FREE char *real_parent = realpath(parent, NULL);
    const char *prefix = string_set_keep(&import->texts, before_stem);
    const char *directory = string_set_keep(&import->texts, real_parent ? real_parent : parent);
    struct file_set *set = NULL;
    VECTOR_EACH(known, &import->sets)
        if (!set && kinds[kind].is_joined && set_is_joined(known) && !known->paths[kind] &&
            strcmp(known->prefix, prefix) == 0 && strcmp(known->directory, directory) == 0)
            set = known;
    if (!set) {
        set = VECTOR_PUSH(&import->sets);
        *set = (struct file_set){directory, prefix, .pid = (uint32_t)number_before(prefix, "_")};
    }
    set->paths[kind] = string_set_keep(&import->texts, path);
    search->found++;
    return set;
}

static bool has_telling_name(const char *name)
{
    for (enum source_kind kind = 0; kind < SOURCE_KINDS; kind++)
        if (kind != SOURCE_WORKLOAD && strstr(name, kinds[kind].stem))
            return !strstr(name, "no_op_name");
    return false;
}

static bool has_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

/* rocprofiler-compute leaves the files of its passes beside the one that joins them. */
static bool is_beside_joined_file(const char *path)
{
    AUTO_FREE char *joined = heap_format("%.*spmc_perf.csv", (int)(basename(path) - path), path);
    return strcmp(joined, path) != 0 && access(joined, F_OK) == 0;
}

/* The tools write other files beside those that are wanted. */
static void add_file(struct search *search, const char *path, bool was_named)
{
    if (strstr(basename(path), "spm_counter_collection")) {
        if (import_must_warn(search->import, WARN_SPM_FILE_LEFT_OUT))
            warnings_add(&search->import->warnings, WARN_SPM_FILE_LEFT_OUT, path);
        search->found += was_named;
        return;
    }
    bool is_meant = was_named || has_telling_name(basename(path));
    if (database_is_one(path) || (is_meant && has_ending(path, ".db"))) {
        if (rocpd_is_one(search->import, path, was_named))
            add_to_set(search, path, SOURCE_DATABASE);
        return;
    }
    struct table table;
    if (table_open(&table, path, source_layouts) &&
        (was_named || table.layout != &rocprof_workload || !is_beside_joined_file(path))) {
        enum source_kind kind = 0;
        while (source_layouts[kind] != table.layout)
            kind++;
        struct file_set *set = add_to_set(search, path, kind);
        if (kind == SOURCE_COUNTERS || kind == SOURCE_TRACE)
            rocprof_note_columns(set, &table);
        set->lacks_guids |= !kinds[kind].is_joined;
    }
    is_meant |= table.layout || strcmp(basename(path), "pmc_perf.csv") == 0;
    AUTO_FREE char *error = table_close(&table);
    if (error && is_meant)
        import_fail(search->import, "%s", error);
}

static bool has_table_name(const char *path)
{
    return has_ending(path, ".csv") || has_ending(path, ".tsv") || has_ending(path, ".db");
}

/* NOLINTNEXTLINE(misc-no-recursion): each directory is entered once */
static void add_path(struct search *search, const char *path, bool was_named)
{
    struct stat status;
    int error = stat(path, &status) == 0 ? 0 : -errno;
    bool is_directory = !error && S_ISDIR(status.st_mode);
    uint64_t identity = error ? 0 : hash_u64(status.st_dev) ^ status.st_ino;
    if (!(was_named || has_table_name(path) || is_directory) || search->import->error)
        return;
    uint64_t found_before = search->found;
    if (map_get(&search->seen, identity)) {
        search->found += was_named || map_get(&search->seen, identity) == SEEN_AND_TAKEN;
        return;
    }
    if (!error && S_ISREG(status.st_mode))
        add_file(search, path, was_named);
    else if (!error && !is_directory)
        import_fail(
            search->import,
            "cannot import %s: it is read more than once, so it must be a file, and not a pipe or a device",
            path);
    map_put(&search->seen, identity, was_named || search->found > found_before ? SEEN_AND_TAKEN : SEEN);
    if (is_directory)
        DIRECTORY_EACH(entry, path, &error)
            if (!text_starts_with(entry.name, "~$")) /* Excel's lock files */
                add_path(search, entry.path, false);
    if (error)
        import_fail(search->import, "cannot read %s: %s", path, file_error_text(error));
}

/* The N of a folder pass_N or pmc_N, or 0. */
static uint64_t pass_of_folder(const char *name)
{
    bool is_pass = text_starts_with(name, "pass_") || text_starts_with(name, "pmc_");
    return is_pass ? number_before(strchr(name, '_') + 1, "/") : 0;
}

/* The name of the folder that holds msprof's or torch_npu's own, for free(). torch_npu calls that one
 * HOST_PID_TIME_ascend_pt, unless the program gives another name in place of the host's. */
static char *host_of_ascend(const char *directory)
{
    const char *end = strstr(directory, "/PROF_");
    end = end ? end : strstr(directory, "/ASCEND_PROFILER_OUTPUT");
    const char *slash = end ? memrchr(directory, '/', (size_t)(end - directory)) : NULL;
    char *name = slash ? heap_copy(slash + 1, (size_t)(end - slash - 1)) : heap_format(DEFAULT_HOST);
    if (fnmatch("?*_[0-9]*_[0-9]*_ascend_??", name, 0) == 0)
        for (int part = 0; part < 4; part++)
            *strrchr(name, '_') = '\0';
    return name;
}

/* rocprofv3 puts a host's folder either inside a pass's or around it. */
static void read_folders(struct import *import, struct file_set *set)
{
    const char *last = basename(set->directory);
    const char *outer =
        last > set->directory + 1 ? memrchr(set->directory, '/', (size_t)(last - set->directory - 1)) : NULL;
    outer = outer ? outer + 1 : last;
    set->pass = (uint32_t)(pass_of_folder(last) ? pass_of_folder(last) : pass_of_folder(outer));
    /* Each of rocprofiler-compute's files is of a pass of its own. */
    for (const struct file_set *other = import->sets.items; set->paths[SOURCE_WORKLOAD] && other < set;
         other++)
        set->pass += other->paths[SOURCE_WORKLOAD] && strcmp(other->directory, set->directory) == 0;
    const char *host = pass_of_folder(last) ? outer : last;
    AUTO_FREE char *name =
        set_is_of_ascend(set) ? host_of_ascend(set->directory) : heap_copy(host, strcspn(host, "/"));
    set->host = string_set_keep(&import->texts, name);
}

/* Passes are numbered from 0 without gaps. A folder's name is taken for a host's only if one pass has
 * several. */
static bool number_passes(struct import *import)
{
    bool has_hosts = false;
    uint32_t count = 0;
    for (uint64_t least = 0, next = 0; least != UINT64_MAX; least = next) {
        const char *host = NULL;
        bool is_used = false;
        next = UINT64_MAX;
        VECTOR_EACH(set, &import->sets) {
            next = set->pass > least ? min_u64(next, set->pass) : next;
            if (set->pass != least)
                continue;
            set->pass = count;
            is_used = true;
            /* A database names its own. */
            if (set->paths[SOURCE_DATABASE])
                continue;
            has_hosts |= host && strcmp(host, set->host) != 0;
            host = set->host;
        }
        count += is_used;
    }
    VECTOR_EACH(set, &import->sets)
        set->host = has_hosts ? set->host : DEFAULT_HOST;
    return count <= META_PASSES_MAX ||
           import_fail(import, "these files are of %u passes, and a run holds %d; import fewer folders",
                       count, META_PASSES_MAX);
}

bool files_find(struct import *import, char **operands, int operand_count)
{
    struct search search = {.import = import};
    for (int i = 0; i < operand_count; i++) {
        search.found = 0;
        add_path(&search, operands[i], true);
        if (!search.found)
            import_fail(import,
                        "%s holds no database or CSV file of kernels from rocprofv3, and "
                        "no CSV file of operators, which msprof writes with '--export=on'",
                        operands[i]);
    }
    map_free(&search.seen);
    VECTOR_EACH(set, &import->sets)
        read_folders(import, set);
    return !import->error && number_passes(import);
}

static void read_file(struct set_reader *reader, enum source_kind kind)
{
    reader->wide_times = reader->wide_times_cut = 0;
    reader->met_row = false;
    if (table_open(&reader->table, reader->set->paths[kind], source_layouts) &&
        reader->table.layout == source_layouts[kind]) {
        reader->table.decimal_mark = reader->import->options->decimal_mark;
        kinds[kind].read(reader);
        part_store(reader);
        csv_check_times(reader);
    }
    reader->counter_columns.count = 0;
    import_take_error(reader->import, table_close(&reader->table));
}

static void read_set(struct import *import, struct file_set *set)
{
    struct set_reader reader = {import, (uint32_t)(set - import->sets.items), set, .met_row = false};
    for (enum source_kind kind = 0; kind < SOURCE_KINDS && !import->error; kind++)
        if (set->paths[kind] && source_layouts[kind])
            read_file(&reader, kind);
        else if (set->paths[kind])
            kinds[kind].read(&reader);
    free(reader.counter_columns.items);
    string_set_free(&reader.guids);
    map_free(&reader.processes);
    map_free(&reader.devices);
    map_free(&reader.pids);
    free(reader.part.counts.items);
}

/* A file that may have been made from another is read after it, since the one that is read first is kept. */
static int turn_of(const struct file_set *set)
{
    return set->paths[SOURCE_DATABASE] ? 0 : set->paths[SOURCE_KERNEL_DETAILS] ? 2 : 1;
}

/* rocprofv3 can write both forms at once, and its own CSV files have no Guid to tell that by.
 * rocprofiler-compute can keep the databases that its files are made from, but not in folders by pass. */
static bool repeats(const struct file_set *set, const struct file_set *other)
{
    bool is_other_form = set->paths[SOURCE_DATABASE]
                             ? other->paths[SOURCE_WORKLOAD] != NULL
                             : other->paths[SOURCE_DATABASE] && set_is_joined(set) && set->lacks_guids &&
                                   strcmp(other->prefix, set->prefix) == 0;
    return is_other_form && strcmp(other->directory, set->directory) == 0;
}

static bool is_left_out(struct import *import, const struct file_set *set)
{
    VECTOR_EACH(other, &import->sets) {
        if (!repeats(set, other))
            continue;
        if (import_must_warn(import, WARN_FILE_REPEATS_ANOTHER))
            warnings_add(&import->warnings, WARN_FILE_REPEATS_ANOTHER, set_path(set), set_path(other));
        return true;
    }
    return false;
}

bool files_read(struct import *import)
{
    for (int turn = 0; turn <= 2; turn++)
        VECTOR_EACH(set, &import->sets)
            if (turn_of(set) == turn && !is_left_out(import, set))
                read_set(import, set);
    return !import->error;
}
