#include "analysis/load/dimensions.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers/heap.h"

static char *copy_known(const char *text)
{
    return text && text[0] ? heap_format("%s", text) : NULL;
}

/* Each pid namespace has a process 1, and the namespaces' own ids are reused, so the process gets a number.
 */
static char *id_key(const struct origin *origin, uint32_t id)
{
    return origin->foreign_process
               ? heap_format("%s%" PRIu32 "@%" PRIu32, origin->prefix, id, origin->foreign_process - 1)
               : heap_format("%s%" PRIu32, origin->prefix, id);
}

static char *thread_key(const struct origin *origin)
{
    return id_key(origin, origin->tid);
}

static char *thread_title(const struct origin *origin)
{
    char *title = copy_known(origin->thread_name);
    if (origin->rank_plus_one)
        heap_append_format(&title, ", ", "rank %" PRIu32, origin->rank_plus_one - 1);
    if (origin->pid)
        heap_append_format(&title, ", ", "process %" PRIu32, origin->pid);
    return title;
}

/* A new thread has its creator's name, so the main one needs more to tell it apart. */
static char *thread_name(const struct origin *origin)
{
    return heap_format("%s%s", origin->thread_name ? origin->thread_name : "[unnamed]",
                       origin->tid == origin->pid ? " (main)" : "");
}

static char *process_key(const struct origin *origin)
{
    return id_key(origin, origin->pid);
}

static char *process_title(const struct origin *origin)
{
    char *title = copy_known(origin->program);
    if (origin->rank_plus_one)
        heap_append_format(&title, ", ", "rank %" PRIu32, origin->rank_plus_one - 1);
    return title;
}

static char *program_name(const struct origin *origin)
{
    return heap_format("%s", origin->program ? origin->program : "[unnamed]");
}

static char *phase_key(const struct origin *origin)
{
    return heap_format("%s", origin->phase);
}

/* A run that is no parallel job is its own rank 0. */
static char *rank_key(const struct origin *origin)
{
    if (origin->rank_plus_one || (!origin->host_has_ranks && !origin->prefix[0]))
        return heap_format("%" PRIu64, excess(origin->rank_plus_one, 1));
    return heap_format("%s" NODE_KEY, origin->prefix);
}

static char *host_name(const struct origin *origin)
{
    return heap_format("%s", origin->host);
}

static char *device_key(const struct origin *origin)
{
    return origin->device ? heap_format("%s%s", origin->prefix, origin->device) : NULL;
}

static char *device_title(const struct origin *origin)
{
    return copy_known(origin->device_name);
}

const struct dimension dimensions[] = {
    {"unit", .divisions = BY_UNIT},
    {"path", .divisions = BY_PATH | BY_SPAN_PATH},
    {"function", .divisions = BY_FUNCTION},
    {"line", .divisions = BY_LINE},
    {"thread", BY_PROCESS | BY_THREAD, thread_key, thread_title, .lasting_key = thread_name},
    {"process", BY_PROCESS, process_key, process_title, .lasting_key = program_name},
    {"phase", BY_PHASE, .key = phase_key},
    {"rank", BY_JOB_PART | BY_RANK, rank_key, .title = host_name},
    {"node", BY_JOB_PART, .key = host_name},
    {"device", BY_DEVICE, device_key, .title = device_title},
    {0},
};

/* All but one of unit and path, line, and the end; and a comparison adds one. */
_Static_assert(ARRAY_SIZE(dimensions) - 3 < DIMENSIONS_MAX, "a grouping must have room for every dimension");

const struct dimension *dimension_named(const char *name)
{
    for (const struct dimension *dimension = dimensions; dimension->name; dimension++)
        if (strcmp(dimension->name, name) == 0)
            return dimension;
    return NULL;
}

void grouping_add(struct grouping *by, const struct dimension *dimension)
{
    while (by->count && dimension_keys_samples(by->keyed[by->count - 1]))
        by->count--;
    bool is_new = dimension->key;
    for (uint32_t place = 0; place < by->count; place++)
        is_new &= by->keyed[place] != dimension;
    if (is_new)
        by->keyed[by->count++] = dimension;
    by->divisions |= dimension->divisions;
    if (!(by->divisions & BY_CODE))
        return;
    by->divisions &= ~(unsigned)BY_PATH;
    if (by->divisions & (BY_UNIT | BY_SPAN_PATH))
        by->keyed[by->count++] = dimension_named(by->divisions & BY_SPAN_PATH ? "path" : "unit");
    if ((by->divisions & BY_CODE) == BY_CODE)
        by->keyed[by->count++] = dimension_named("function");
}

struct grouping grouping_without(const struct grouping *by, unsigned divisions)
{
    struct grouping rest = {.across_runs = by->across_runs};
    for (uint32_t place = 0; place < by->count; place++)
        if (!(by->keyed[place]->divisions & divisions) && !dimension_keys_samples(by->keyed[place]))
            grouping_add(&rest, by->keyed[place]);
    grouping_add(&rest, &(struct dimension){.divisions = by->divisions & BY_ROW & ~divisions});
    rest.divisions |= by->divisions & BY_PATH & ~divisions;
    return rest;
}

const char *grouping_row_name(const struct grouping *by)
{
    return by->divisions & BY_LINE       ? "line"
           : by->divisions & BY_FUNCTION ? "function"
           : by->divisions & BY_PATH     ? "path"
                                         : "unit";
}

char *grouping_key(const struct grouping *by, uint32_t place, const struct origin *origin)
{
    const struct dimension *dimension = by->keyed[place];
    if (origin->is_unaccounted && dimension->divisions & (BY_PROCESS | BY_PHASE))
        return heap_format(NODE_KEY);
    return (by->across_runs && dimension->lasting_key ? dimension->lasting_key : dimension->key)(origin);
}

bool query_sorts_by_waits(const struct query *query)
{
    return query->sort &&
           (text_starts_with(query->sort, OFF_CPU_METRIC) || text_starts_with(query->sort, CPU_WAIT_METRIC));
}

/* Only samples tell of the threads and processes that never called ergon. */
bool query_reads_samples(const struct query *query)
{
    unsigned divisions = query->by.divisions;
    return !(divisions & BY_DEVICE) && !query->slowest &&
           (query->reads_samples || divisions & BY_CODE ||
            (divisions & (BY_PROCESS | BY_PHASE)) == BY_PROCESS || query_sorts_by_waits(query));
}
