#include "events/names/generic.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "events/cause.h"

/* Older kernel headers lack its name. */
#define SW_CGROUP_SWITCHES 11

struct named_event {
    uint32_t type;
    uint32_t config;
    const char *names[5]; /* perf's main name first */
    enum event_class class;
    enum event_usage usage;
};

/* The kernel's constant is a name too, as it is in libpfm4. */
#define HARDWARE(id, ...)                                                                                    \
    {                                                                                                        \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, {__VA_ARGS__, "PERF_COUNT_HW_" #id}, EVENT_HARDWARE,         \
            USAGE_NONE                                                                                       \
    }
#define SOFTWARE(id, class, usage, ...)                                                                      \
    {                                                                                                        \
        PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, {__VA_ARGS__, "PERF_COUNT_SW_" #id}, class, usage            \
    }

static const struct named_event named_events[] = {
    HARDWARE(CPU_CYCLES, "cycles", "cpu-cycles"),
    HARDWARE(INSTRUCTIONS, "instructions"),
    HARDWARE(BRANCH_INSTRUCTIONS, "branches", "branch-instructions"),
    HARDWARE(BRANCH_MISSES, "branch-misses"),
    HARDWARE(CACHE_REFERENCES, "cache-references"),
    HARDWARE(CACHE_MISSES, "cache-misses"),
    HARDWARE(BUS_CYCLES, "bus-cycles"),
    HARDWARE(REF_CPU_CYCLES, "ref-cycles"),
    HARDWARE(STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend", "idle-cycles-frontend",
             "frontend-stall-cycles"),
    HARDWARE(STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "idle-cycles-backend", "backend-stall-cycles"),
    SOFTWARE(TASK_CLOCK, EVENT_CLOCK, USAGE_CPU_TIME, "task-clock"),
    SOFTWARE(CPU_CLOCK, EVENT_CLOCK, USAGE_CPU_TIME, "cpu-clock"),
    SOFTWARE(PAGE_FAULTS, EVENT_FAULT, USAGE_FAULTS, "page-faults", "faults", "pagefaults"),
    SOFTWARE(PAGE_FAULTS_MIN, EVENT_FAULT, USAGE_MINOR_FAULTS, "minor-faults"),
    SOFTWARE(PAGE_FAULTS_MAJ, EVENT_FAULT, USAGE_MAJOR_FAULTS, "major-faults"),
    SOFTWARE(CONTEXT_SWITCHES, EVENT_SCHEDULER, USAGE_SWITCHES, "context-switches", "cs"),
    SOFTWARE(CPU_MIGRATIONS, EVENT_SCHEDULER, USAGE_NONE, "cpu-migrations", "migrations"),
    {PERF_TYPE_SOFTWARE,
     SW_CGROUP_SWITCHES,
     {"cgroup-switches", "PERF_COUNT_SW_CGROUP_SWITCHES"},
     EVENT_SCHEDULER,
     USAGE_NONE},
    SOFTWARE(ALIGNMENT_FAULTS, EVENT_OTHER, USAGE_NONE, "alignment-faults"),
    SOFTWARE(EMULATION_FAULTS, EVENT_OTHER, USAGE_NONE, "emulation-faults"),
    SOFTWARE(DUMMY, EVENT_OTHER, USAGE_NONE, "dummy"),
    SOFTWARE(BPF_OUTPUT, EVENT_OTHER, USAGE_NONE, "bpf-output"),
};

static const struct {
    const char *name;
    enum event_class class;
    enum event_usage usage;
} times[] = {
    {"duration_time", EVENT_CLOCK, USAGE_ELAPSED},
    {"user_time", EVENT_OTHER, USAGE_USER_TIME},
    {"system_time", EVENT_OTHER, USAGE_SYSTEM_TIME},
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each table is indexed by the kernel's number. */
typedef const char *const word_list[5];

/* perf also takes L2 for the last level, which on most CPUs counts another cache than the one asked for. */
static word_list caches[] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static word_list operations[] = {
    {"loads", "load", "read"},
    {"stores", "store", "write"},
    {"prefetches", "prefetch", "speculative-read", "speculative-load"},
};
static word_list results[] = {
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
};

static bool cache_has_operation(uint64_t cache, uint64_t operation)
{
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Moves `text` past a word of the table and returns its row, or returns -1. */
static int take_word(const char **text, word_list *table, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        for (const char *const *word = table[row]; *word; word++) {
            if (!text_starts_with(*text, *word))
                continue;
            const char *end = *text + strlen(*word);
            if (*end == '\0' || *end == '-') {
                *text = end;
                return (int)row;
            }
        }
    }
    return -1;
}

static bool find_cache(const char *name, struct event_encoding *encoding)
{
    int cache = take_word(&name, caches, ARRAY_SIZE(caches));
    int operation = -1;
    int result = -1;
    if (cache < 0)
        return false;
    while (*name) {
        name++;
        int row = take_word(&name, operations, ARRAY_SIZE(operations));
        int *part = row >= 0 ? &operation : &result;
        if (row < 0)
            row = take_word(&name, results, ARRAY_SIZE(results));
        if (row < 0 || *part >= 0)
            return false;
        *part = row;
    }
    operation = operation < 0 ? PERF_COUNT_HW_CACHE_OP_READ : operation;
    result = result < 0 ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result;
    *encoding = (struct event_encoding){.type = PERF_TYPE_HW_CACHE,
                                        .config = (uint64_t)(cache | operation << 8 | result << 16)};
    return cache_has_operation((uint64_t)cache, (uint64_t)operation);
}

bool generic_find(const char *name, struct event_encoding *encoding)
{
    for (const struct named_event *row = named_events; row < named_events + ARRAY_SIZE(named_events); row++) {
        for (const char *const *known = row->names; *known; known++) {
            if (strcmp(name, *known) == 0) {
                *encoding = (struct event_encoding){.type = row->type, .config = row->config};
                return true;
            }
        }
    }
    return find_cache(name, encoding);
}

bool generic_take_time(const char *name, struct event *event)
{
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        if (strcmp(name, times[i].name) != 0)
            continue;
        event->source = EVENT_FROM_USAGE;
        event->class = times[i].class;
        event->usage = times[i].usage;
        text_copy(event->generic, sizeof event->generic, name);
        if (event->usage != USAGE_ELAPSED)
            event_add_note(event, WARN_TIMED_BY_TICKS);
        return true;
    }
    return false;
}

static const struct named_event *find_row(const struct event_encoding *encoding)
{
    uint64_t config = encoding->type == PERF_TYPE_HARDWARE ? (uint32_t)encoding->config : encoding->config;
    for (size_t i = 0; i < ARRAY_SIZE(named_events); i++)
        if (named_events[i].type == encoding->type && named_events[i].config == config)
            return &named_events[i];
    return NULL;
}

void generic_name(const struct event_encoding *encoding, char *name)
{
    const struct named_event *row = find_row(encoding);
    text_copy(name, EVENT_GENERIC_SIZE, row ? row->names[0] : "");

    uint64_t cache = encoding->config & 0xff;
    uint64_t operation = encoding->config >> 8 & 0xff;
    uint64_t miss = encoding->config >> 16 & 0xffff;
    if (encoding->type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(caches) &&
        operation < ARRAY_SIZE(operations) && miss < ARRAY_SIZE(results))
        snprintf(name, EVENT_GENERIC_SIZE, "%s-%s%s", caches[cache][0], operations[operation][miss],
                 miss ? "-misses" : "");
}

void generic_classify(struct event *event)
{
    if (!event->encoding_count)
        return;
    const struct event_encoding *encoding = &event->encodings[0];
    const struct named_event *row = find_row(encoding);
    if (row) {
        event->class = row->class;
        event->usage = row->usage;
    } else if (encoding->type == PERF_TYPE_TRACEPOINT) {
        event->class = EVENT_TRACEPOINT;
    } else if (encoding->type == PERF_TYPE_BREAKPOINT) {
        event->class = EVENT_BREAKPOINT;
    }
    if (!event->generic[0])
        generic_name(encoding, event->generic);
}

const char *generic_arm_alias(const struct event_encoding *encoding)
{
    /* `branches` is left out: which event it stands for differs between kernel versions. */
    static const char *const aliases[][2] = {
        {"cycles", "cpu_cycles"},
        {"instructions", "inst_retired"},
        {"cache-references", "l1d_cache"},
        {"cache-misses", "l1d_cache_refill"},
        {"branch-misses", "br_mis_pred"},
        {"bus-cycles", "bus_cycles"},
        {"stalled-cycles-frontend", "stall_frontend"},
        {"stalled-cycles-backend", "stall_backend"},
        {"L1-dcache-loads", "l1d_cache"},
        {"L1-dcache-load-misses", "l1d_cache_refill"},
        {"L1-icache-loads", "l1i_cache"},
        {"L1-icache-load-misses", "l1i_cache_refill"},
        {"dTLB-loads", "l1d_tlb"},
        {"dTLB-load-misses", "l1d_tlb_refill"},
        {"iTLB-loads", "l1i_tlb"},
        {"iTLB-load-misses", "l1i_tlb_refill"},
        {"LLC-loads", "ll_cache_rd"},
        {"LLC-load-misses", "ll_cache_miss_rd"},
        {"branch-loads", "br_pred"},
        {"branch-load-misses", "br_mis_pred"},
    };
    char name[EVENT_GENERIC_SIZE];
    generic_name(encoding, name);
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return NULL;
}

void generic_each_hardware(name_visitor *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_SIZE(named_events); i++)
        if (named_events[i].type == PERF_TYPE_HARDWARE)
            visit(context, named_events[i].names[0]);
}

void generic_each_software(name_visitor *visit, void *context)
{
    for (const struct named_event *row = named_events; row < named_events + ARRAY_SIZE(named_events); row++) {
        bool placeholder = row->config == PERF_COUNT_SW_DUMMY || row->config == PERF_COUNT_SW_BPF_OUTPUT;
        if (row->type == PERF_TYPE_SOFTWARE && !placeholder)
            visit(context, row->names[0]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(times); i++)
        visit(context, times[i].name);
}

void generic_each_cache(name_visitor *visit, void *context)
{
    for (uint64_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
        for (uint64_t operation = 0; operation < ARRAY_SIZE(operations); operation++) {
            for (uint64_t miss = 0; miss < ARRAY_SIZE(results) && cache_has_operation(cache, operation);
                 miss++) {
                struct event_encoding encoding = {.type = PERF_TYPE_HW_CACHE,
                                                  .config = cache | operation << 8 | miss << 16};
                char name[EVENT_GENERIC_SIZE];
                generic_name(&encoding, name);
                visit(context, name);
            }
        }
    }
}

void generic_each_alias(name_visitor *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_SIZE(named_events); i++)
        for (const char *const *alias = named_events[i].names + 1; *alias; alias++)
            visit(context, *alias);
}
