/* rocprofv3's database. Each process has tables of its own, whose names end in its UUID, and a merged file
 * has several such sets. They are read in place of the views, which would run SQL that the file supplies, and
 * silently drop a row whose reference is broken. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "base/warnings/codes.h"
#include "devices/core/aggregation.h"
#include "import/importer.h"
#include "import/tables/database.h"

#define METADATA "rocpd_metadata"
#define VALUES "rocpd_pmc_event"

/* Its later minor versions only add tables and columns. */
#define SCHEMA_MAJOR "3"

struct symbol {
    uint32_t name;
    uint64_t registers[3]; /* from DETAIL_VECTOR_REGISTERS on */
};

/* The tables of one process. */
struct partition {
    struct set_reader *reader;
    struct import *import;
    struct database *database;
    const char *suffix;
    uint32_t process;
    uint64_t last_queue;
    /* By a row's id: a device's id, or a tid, a counter or an index plus 1. */
    struct map agent_ids;
    struct map thread_ids;
    struct map symbol_ids;
    struct map definition_ids;
    VECTOR(struct symbol) symbols;
    VECTOR(double) sums; /* of the instances of each of the part's counts */
};

static struct query select_from(struct partition *partition, const char *table, const char *columns)
{
    return query_start(partition->database, table, "SELECT %s FROM \"%w%w\"", columns, table,
                       partition->suffix);
}

/* With the launch's correlation id as the last column. */
static struct query select_work(struct partition *partition, const char *table, const char *columns,
                                const char *order)
{
    return query_start(partition->database, table,
                       "SELECT %s, e.stack_id FROM \"%w%w\" w LEFT JOIN (SELECT id AS launch_id, stack_id "
                       "FROM \"rocpd_event%w\") e "
                       "ON e.launch_id = w.event_id %s",
                       columns, table, partition->suffix, partition->suffix, order);
}

static void warn_at(struct partition *partition, const struct query *query, int column, const char *row)
{
    char what[WARNING_SIZE];
    if (import_must_warn(partition->import, row))
        string_set_take(&partition->import->warnings, query_say(query, column, warning_of(what, row)));
}

static void list_row(struct map *ids, struct query *query, size_t value)
{
    if (map_get(ids, query_id(query, 0)))
        query_fail(query, 0, "which another row has too");
    else
        map_put(ids, query_id(query, 0), (uint32_t)value);
}

/* Gives 0, having failed, if there is no such row. */
static uint32_t follow(const struct map *ids, struct query *query, int column)
{
    uint32_t value = map_get(ids, query_id(query, column));
    if (!value)
        query_fail(query, column, "and no row has that id; the database may be unfinished");
    return value;
}

static void check_schema(struct partition *partition)
{
    struct query query = select_from(partition, METADATA, "id, tag, value");
    while (query_next(&query) && strcmp(query_text(&query, 1), "schema_version") != 0)
        continue;
    const char *version = query.has_row ? query_text(&query, 2) : "";
    if (strcmp(version, SCHEMA_MAJOR) != 0 && !text_starts_with(version, SCHEMA_MAJOR "."))
        database_fail(partition->database,
                      METADATA ": schema_version is '%.100s', and ergon reads version " SCHEMA_MAJOR
                               "; " UNKNOWN_SCHEMA_REMEDY,
                      version);
    query_end(&query);
}

static const char *read_host(struct partition *partition)
{
    struct query query = select_from(partition, "rocpd_info_node", "id, hostname");
    char name[HOST_NAME_MAX + 1] = "";
    if (query_next(&query))
        text_copy(name, sizeof name, query_text(&query, 1));
    query_end(&query);
    /* It will name a folder. */
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    return name[0] ? string_set_keep(&partition->import->texts, name) : partition->reader->set->host;
}

/* Returns whether its work is to be read. */
static bool read_process(struct partition *partition)
{
    struct query query = select_from(partition, "rocpd_info_process", "id, guid, pid");
    if (query_next(&query))
        partition->process = process_number(partition->reader, query_text(&query, 1),
                                            (uint32_t)query_whole(&query, 2, ANY_PID - 1));
    else
        database_fail(partition->database, "rocpd_info_process has no row; its writer was stopped part-way");
    if (query.has_row && query_next(&query))
        query_fail(&query, 2, "but ergon knows only tables that are of one process");
    query_end(&query);
    if (partition->database->error)
        return false;
    struct imported_process *process = &partition->import->processes.items[partition->process];
    process->host = read_host(partition);
    return !process->is_copy;
}

/* They are read as reals, since a hive's id is too large for an integer of Jansson's. */
static uint32_t property(const json_t *properties, const char *name)
{
    double value = json_number_value(json_object_get(properties, name));
    return value > 0 && value < UINT32_MAX ? (uint32_t)value : 0;
}

static void read_agents(struct partition *partition)
{
    enum {
        TYPE = 1,
        INDEX,
        NAME,
        PRODUCT,
        VENDOR,
        PROPERTIES
    };
    struct query query = select_from(partition, "rocpd_info_agent",
                                     "id, type, type_index, name, product_name, vendor_name, extdata");
    while (query_next(&query)) {
        bool is_cpu = strcmp(query_text(&query, TYPE), "GPU") != 0;
        json_t *properties = json_loads(query_text(&query, PROPERTIES), JSON_DECODE_INT_AS_REAL, NULL);
        struct meta_device device = {
            .index = (uint32_t)query_whole(&query, INDEX, UINT32_MAX - 1),
            .is_cpu = is_cpu,
            .compute_units = property(properties, "cu_count"),
            .lanes_per_unit = property(properties, "simd_per_cu"),
            .wave_size = property(properties, "wave_front_size"),
            .max_clock_mhz = property(properties, "max_engine_clk_fcompute"),
            .backend = is_cpu ? "cpu" : "rocm",
            .name = query_text(&query, query_text(&query, PRODUCT)[0] ? PRODUCT : NAME),
            .vendor = query_text(&query, VENDOR),
        };
        json_decref(properties);
        list_row(&partition->agent_ids, &query,
                 import_device(partition->import, partition->import->processes.items[partition->process].host,
                               &device));
    }
    query_end(&query);
}

/* rocprofv3 makes each row's id its tid, and rocprof-sys numbers the rows. */
static void read_threads(struct partition *partition)
{
    struct query query = select_from(partition, "rocpd_info_thread", "id, tid");
    while (query_next(&query))
        list_row(&partition->thread_ids, &query, query_whole(&query, 1, UINT32_MAX - 1) + 1);
    query_end(&query);
}

static void read_symbols(struct partition *partition)
{
    enum {
        DISPLAY_NAME = 1,
        NAME,
        REGISTERS
    };
    struct query query =
        select_from(partition, "rocpd_info_kernel_symbol",
                    "id, display_name, kernel_name, arch_vgpr_count, accum_vgpr_count, sgpr_count");
    while (query_next(&query)) {
        const char *name = query_text(&query, query_text(&query, DISPLAY_NAME)[0] ? DISPLAY_NAME : NAME);
        struct symbol *symbol = VECTOR_PUSH(&partition->symbols);
        symbol->name = string_set_add(&partition->import->names, name[0] ? name : UNNAMED_KERNEL);
        for (int i = 0; i < (int)ARRAY_SIZE(symbol->registers); i++)
            symbol->registers[i] = query_whole(&query, REGISTERS + i, INT64_MAX);
        list_row(&partition->symbol_ids, &query, partition->symbols.count);
    }
    query_end(&query);
}

static void read_definitions(struct partition *partition)
{
    enum {
        NAME = 1,
        FORMULA,
        IS_CONSTANT
    };
    struct query query = select_from(partition, "rocpd_info_pmc", "id, name, expression, is_constant");
    while (query_next(&query)) {
        if (!query_text(&query, NAME)[0])
            query_fail(&query, NAME, "but every counter needs one");
        uint32_t counter = counter_number(partition->import, query_text(&query, NAME));
        partition->import->counters.items[counter].is_ratio |=
            query_id(&query, IS_CONSTANT) || formula_is_of_ratio(query_text(&query, FORMULA));
        list_row(&partition->definition_ids, &query, counter + 1);
    }
    query_end(&query);
}

/* The columns that kernels and copies both start with. */
#define WORK_COLUMNS "id, tid, stream_id, start, w.end AS \"end\""

enum {
    WORK_ID,
    WORK_THREAD,
    WORK_STREAM,
    WORK_START,
    WORK_END,
    WORK_COLUMN_COUNT
};

static struct dispatch_part *start_work(struct partition *partition, struct query *query)
{
    struct dispatch_part *part =
        part_start(partition->reader, SOURCE_DATABASE, query_whole(query, WORK_ID, INT64_MAX) + 1);
    part->key.major = partition->process;
    part->stands_alone = true;
    part->tid = (uint32_t)excess(map_get(&partition->thread_ids, query_id(query, WORK_THREAD)), 1);
    part->details[DETAIL_STREAM] = query_id(query, WORK_STREAM);
    part->details[DETAIL_CORRELATION] = query_id(query, sqlite3_column_count(query->statement) - 1);
    part->start_ns = query_whole(query, WORK_START, INT64_MAX);
    uint64_t end_ns = query_whole(query, WORK_END, INT64_MAX);
    if (end_ns && end_ns < part->start_ns)
        warn_at(partition, query, WORK_END, WARN_END_BEFORE_START);
    part->is_timed = part->start_ns && end_ns >= part->start_ns;
    part->duration_ns = excess(end_ns, part->start_ns);
    return part;
}

enum {
    VALUE_EVENT = 1,
    VALUE_DEFINITION,
    VALUE,
    VALUE_IS_STREAMED
};

static struct query select_values(struct partition *partition)
{
    AUTO_FREE char *table = heap_format(VALUES "%s", partition->suffix);
    bool may_stream = sqlite3_table_column_metadata(partition->database->connection, NULL, table, "sample_id",
                                                    NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
    return query_start(partition->database, VALUES,
                       "SELECT id, event_id, pmc_id, value, %s FROM \"%w\" ORDER BY event_id",
                       may_stream ? "sample_id IS NOT NULL" : "0", table);
}

/* A counter has a row for each of its instances in the hardware. rocprofv3's CSV has their sum. */
static void add_value(struct partition *partition, struct query *values, struct dispatch_part *part)
{
    struct import *import = partition->import;
    uint32_t counter = follow(&partition->definition_ids, values, VALUE_DEFINITION);
    if (!counter--)
        return;
    struct count *count = part_find_count(import, part, counter);
    if (!count) {
        count = counter_add_count(partition->reader, counter);
        VECTOR_RESERVE(&partition->sums, part->counts.count)[part->counts.count - 1] = 0;
    }
    if (!counter_slot(import, counter))
        return;
    int type = sqlite3_column_type(values->statement, VALUE);
    double value = type == SQLITE_NULL ? NAN : sqlite3_column_double(values->statement, VALUE);
    double *sum = &partition->sums.items[count - part->counts.items];
    if (type == SQLITE_TEXT || type == SQLITE_BLOB)
        query_fail(values, VALUE, "which is not a number");
    else if (!isfinite(value) || value < 0)
        warn_at(partition, values, VALUE, WARN_NOT_A_COUNT);
    else if (*sum + value >= 0x1p64)
        query_fail(values, VALUE, COUNT_TOO_LARGE);
    *sum += isfinite(value) && value >= 0 ? value : NAN;
}

/* Takes the rows up to those of `event`, which are the part's. With no part, it takes all. */
static void read_values(struct partition *partition, struct query *values, struct dispatch_part *part,
                        int64_t event)
{
    for (; values->has_row && !partition->import->error; query_next(values)) {
        int64_t own_event = (int64_t)query_id(values, VALUE_EVENT);
        if (part && own_event > event)
            return;
        if (query_id(values, VALUE_IS_STREAMED))
            warn_at(partition, values, VALUE, WARN_SPM_ROWS_LEFT_OUT);
        else if (part && own_event == event)
            add_value(partition, values, part);
        else
            warn_at(partition, values, VALUE_EVENT, WARN_VALUE_WITHOUT_KERNEL);
    }
}

static void settle_counts(struct partition *partition, struct dispatch_part *part)
{
    for (size_t i = 0; i < part->counts.count && !partition->database->error; i++) {
        double sum = partition->sums.items[i];
        if (isnan(sum) || !counter_slot(partition->import, part->counts.items[i].counter))
            continue;
        struct number number = {.digits = (uint64_t)sum};
        double fraction = sum - floor(sum);
        /* A double has about 15 digits. */
        for (; fraction != 0 && number.exponent > -META_DECIMALS_MAX && number.digits < 100000000000000;
             number.exponent--) {
            number.digits *= 10;
            fraction *= 10;
        }
        number.digits += (uint64_t)llround(fraction);
        counter_set_value(partition->import, &part->counts.items[i], &number);
    }
}

/* Kernels and values both come by event, so they are joined without holding either. */
static void read_kernels(struct partition *partition)
{
    enum {
        EVENT = WORK_COLUMN_COUNT,
        NUMBER,
        AGENT,
        SYMBOL,
        QUEUE,
        SIZES
    };
    struct query values = select_values(partition);
    struct query query = select_work(
        partition, ROCPD_KERNELS,
        WORK_COLUMNS
        ", event_id, dispatch_id, agent_id, kernel_id, queue_id, grid_size_x, grid_size_y, grid_size_z, "
        "workgroup_size_x, workgroup_size_y, workgroup_size_z, group_segment_size, private_segment_size",
        query_next(&values) ? "ORDER BY event_id" : "");
    while (!partition->import->error && query_next(&query)) {
        struct dispatch_part *part = start_work(partition, &query);
        part->key.minor = part->number = query_whole(&query, NUMBER, INT64_MAX);
        part->device = follow(&partition->agent_ids, &query, AGENT);
        part->queue = max_u64(query_whole(&query, QUEUE, INT64_MAX), 1);
        partition->last_queue = max_u64(partition->last_queue, part->queue);
        for (int detail = 0; detail < DETAIL_VECTOR_REGISTERS; detail++)
            part->details[detail] = query_whole(&query, SIZES + detail, INT64_MAX);
        /* rocprofv3 writes no symbol for a kernel that it did not see loaded. */
        uint32_t known = map_get(&partition->symbol_ids, query_id(&query, SYMBOL));
        if (known) {
            const struct symbol *symbol = &partition->symbols.items[known - 1];
            part->name = symbol->name;
            memcpy(&part->details[DETAIL_VECTOR_REGISTERS], symbol->registers, sizeof symbol->registers);
        } else {
            warn_at(partition, &query, SYMBOL, WARN_SYMBOL_MISSING);
            part->name = string_set_add(&partition->import->names, UNNAMED_KERNEL);
        }
        read_values(partition, &values, part, (int64_t)query_id(&query, EVENT));
        settle_counts(partition, part);
    }
    read_values(partition, &values, NULL, 0);
    query_end(&query);
    query_end(&values);
}

static bool is_gpu(const struct import *import, uint32_t device)
{
    return device && !import->devices.items[device - 1].is_cpu;
}

/* As the ROCm backend records them: on the GPU that is read, or else written, with a queue for each way. */
static void read_copies(struct partition *partition)
{
    static const enum transfer ways[] = {TRANSFER_HOST_TO_HOST, TRANSFER_HOST_TO_DEVICE,
                                         TRANSFER_DEVICE_TO_HOST, TRANSFER_DEVICE_TO_DEVICE};
    enum {
        SOURCE = WORK_COLUMN_COUNT,
        DESTINATION,
        BYTES
    };
    struct import *import = partition->import;
    struct query query =
        select_work(partition, ROCPD_COPIES, WORK_COLUMNS ", src_agent_id, dst_agent_id, size", "");
    while (query_next(&query)) {
        uint32_t source = follow(&partition->agent_ids, &query, SOURCE);
        uint32_t destination = follow(&partition->agent_ids, &query, DESTINATION);
        unsigned way = 2U * is_gpu(import, source) + is_gpu(import, destination);
        if (!way)
            continue;
        struct dispatch_part *part = start_work(partition, &query);
        part->is_transfer = true;
        part->key.minor = 1ULL << 63 | part->start_ns;
        part->name = string_set_add(&import->names, transfer_name(ways[way]));
        part->device = is_gpu(import, source) ? source : destination;
        part->queue = partition->last_queue + way;
        part->details[DETAIL_BYTES] = query_whole(&query, BYTES, INT64_MAX);
    }
    query_end(&query);
}

static void read_partition(struct partition *partition)
{
    check_schema(partition);
    if (!read_process(partition))
        return;
    read_agents(partition);
    read_threads(partition);
    read_symbols(partition);
    read_definitions(partition);
    read_kernels(partition);
    read_copies(partition);
    part_store(partition->reader);
    map_free(&partition->agent_ids);
    map_free(&partition->thread_ids);
    map_free(&partition->symbol_ids);
    map_free(&partition->definition_ids);
    free(partition->symbols.items);
    free(partition->sums.items);
}

static struct query select_partitions(struct database *database)
{
    return query_start(database, "the list of tables",
                       "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '" METADATA "*'");
}

bool rocpd_is_one(struct import *import, const char *path, bool must_be)
{
    struct database database;
    database_open(&database, path);
    struct query query = select_partitions(&database);
    if (!query_next(&query) && must_be)
        database_fail(&database, "it has no table " METADATA ", so it is not a database of rocprofv3's");
    query_end(&query);
    import_take_error(import, database_close(&database));
    return query.has_row;
}

void rocpd_read(struct set_reader *reader)
{
    struct database database;
    database_open(&database, reader->set->paths[SOURCE_DATABASE]);
    struct query query = select_partitions(&database);
    while (query_next(&query))
        read_partition(&(struct partition){.reader = reader,
                                           .import = reader->import,
                                           .database = &database,
                                           .suffix = query_text(&query, 0) + strlen(METADATA)});
    query_end(&query);
    import_take_error(reader->import, database_close(&database));
}
