/* An event, from the user's spelling to what the kernel is asked for. */
#ifndef ERGON_EVENTS_EVENT_H
#define ERGON_EVENTS_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/name_list.h"
#include "events/event_set.h"

/* perf's letters, and those of them that change what is counted. */
#define PERF_MODIFIERS "ukhpPGHSDIWebRX"
#define PERF_MODES "ukhGH"

#define EVENT_NAME_SIZE 256
#define EVENT_GENERIC_SIZE 32
#define EVENT_NOTE_SIZE 352
#define EVENT_MAX_CORE_PMUS 4
#define EVENT_CPU_MAX 1024 /* of a list's EVENTS_MAX, those that the CPU can count */
#define EVENT_BRACES_MAX (EVENT_CPU_MAX / 2)
#define EVENT_GROUPS_MAX 32
#define EVENT_DEVICES_MAX 64

/* The numbers in these three enums travel in plans, between versions: only append. */

/* When a count can change, which decides how cheaply it can be read. */
enum event_class {
    EVENT_OTHER,      /* at any time */
    EVENT_CLOCK,      /* task-clock, cpu-clock: with the clock, while the thread runs */
    EVENT_SCHEDULER,  /* switches, migrations: only at a context switch */
    EVENT_FAULT,      /* page-faults, minor-faults, major-faults: only at a page fault */
    EVENT_HARDWARE,   /* occupies a counter of the core PMU */
    EVENT_TRACEPOINT, /* may count ergon's own system calls */
    EVENT_BREAKPOINT, /* occupies a debug register */
};

enum event_source {
    EVENT_UNAVAILABLE,
    EVENT_FROM_PERF,
    EVENT_FROM_USAGE, /* getrusage() or the thread's CPU clock */
};

/* The figure that the kernel keeps for every thread and that means the same as the event, if any. */
enum event_usage {
    USAGE_NONE,
    USAGE_CPU_TIME,
    USAGE_FAULTS,
    USAGE_MINOR_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_SWITCHES,
    USAGE_USER_TIME, /* timer ticks share the CPU time out between these two */
    USAGE_SYSTEM_TIME,
    USAGE_ELAPSED,
    USAGE_COUNT,
};

/* The fields of perf_event_attr that select an event. A breakpoint's address and length are config1 and
 * config2, as in that structure. */
struct event_encoding {
    uint32_t type;
    uint32_t breakpoint_type;
    uint64_t config;
    uint64_t config1;
    uint64_t config2;
    uint32_t core_pmu; /* EVENT_HARDWARE: which kind of core counts it, from 0 */
};

struct event {
    char name[EVENT_NAME_SIZE];       /* as the user spelled it */
    char generic[EVENT_GENERIC_SIZE]; /* perf's main name for it, if it has one: "cycles" for cpu-cycles:u */
    char note[EVENT_NOTE_SIZE];       /* a warning, if it is unavailable or only partly counted */
    enum event_class class;
    enum event_source source;
    enum event_usage usage;
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_hypervisor;
    bool modes_chosen; /* the user gave a modifier, so the three above must not change */
    bool exclude_guest;
    bool exclude_host;
    bool is_slots; /* see topdown.h */
    bool needs_slots;
    bool for_device;         /* not the CPU's, so unavailable unless a device takes it */
    uint32_t written_groups; /* a bit for each of the user's groups that names it */
    uint32_t groups;         /* a bit for each group that it rotates in; 0 if it stays on */
    uint64_t devices; /* a bit for each device, or thread in order of first call, that counts it; 0 for all */
    bool phases_only; /* from --phase-events alone: spans do not count it */
    bool for_phases;  /* from --phase-events: counted over the whole process, whatever its class */
    bool has_target;  /* the two below are as perf_event_open() takes them, and are not 0 and -1 */
    int32_t pid;
    int32_t cpu;
    /* These four do not travel in plans. */
    bool has_no_device; /* each :device= that it was given is past EVENT_DEVICES_MAX */
    bool stays_on;      /* it was given outside any group of -g */
    bool is_pinned;     /* perf's :D */
    uint64_t braces[MASKS_FOR(EVENT_BRACES_MAX)]; /* a bit for each pair of braces around it */
    uint32_t encoding_count;                      /* above 1 on a hybrid CPU; the counts add up */
    struct event_encoding encodings[EVENT_MAX_CORE_PMUS];
};

static inline bool event_is_counted_on(const struct event *event, uint32_t device)
{
    return event->source != EVENT_UNAVAILABLE && !event->phases_only &&
           (!event->devices || (device < EVENT_DEVICES_MAX && event->devices >> device & 1));
}

/* `group` is from 1, or 0 if nothing rotates. */
static inline bool event_is_on_in(const struct event *event, uint32_t group)
{
    return !event->groups || (group && event->groups >> (group - 1) & 1);
}

struct event_list {
    uint32_t count;
    uint32_t group_count;         /* 0 if nothing rotates */
    uint32_t written_group_count; /* the user's groups, with those that the CPU has no use for */
    uint32_t brace_count;
    uint32_t core_pmu_count; /* kinds of core on this machine, at least 1 */
    bool by_default;         /* the user named no events for spans */
    bool user_read_bit;      /* Arm: the core PMU allows `mrs` only for events with config1 bit 1 set */
    uint32_t capacity;
    struct event *events;
};

/* Appends an event for the caller to fill in, and may move the others. Returns NULL if the list is full. It
 * does not call malloc(). */
struct event *event_list_push(struct event_list *list);

/* Leaves it zeroed. */
void event_list_free(struct event_list *list);

uint32_t event_list_count_available(const struct event_list *list);

/* For a message. */
struct name_list event_list_names(const struct event_list *list, const event_set *events);

#endif
