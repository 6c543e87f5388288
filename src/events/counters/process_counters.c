/* An inherited counter misses the threads that exist already, so each of those gets one. */
#include "events/counters/process_counters.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pages.h"
#include "base/text.h"
#include "events/counters/rusage.h"
#include "events/topdown.h"

struct thread_list {
    pid_t *tids;
    long count;
};

static void add_thread(void *context, const char *name)
{
    struct thread_list *list = context;
    uint64_t tid = 0;
    if (list->count < PROCESS_THREADS_MAX && text_to_u64(name, &tid))
        list->tids[list->count++] = (pid_t)tid;
}

long process_list_threads(pid_t tids[PROCESS_THREADS_MAX])
{
    struct thread_list list = {.tids = tids};
    int error = file_each_name("/proc/self/task", add_thread, &list);
    if (error)
        return error;
    /* In a pid namespace that has no /proc of its own, those ids mean other threads, or none. */
    return list.count && tids[0] != getpid() ? -ESRCH : list.count;
}

static const struct counter_set *find_set(const struct process_counters *counters, uint32_t event, pid_t tid)
{
    for (size_t i = 0; i < counters->count; i++)
        if (counters->counters[i].event == event && counters->counters[i].tid == tid)
            return &counters->counters[i].set;
    return NULL;
}

static int open_on(struct process_counters *counters, const struct event_list *events, uint32_t index,
                   pid_t tid, bool inherit)
{
    const struct event *event = &events->events[index];
    for (uint32_t i = 0; i < event->encoding_count; i++) {
        struct process_counter *counter = &counters->counters[counters->count];
        *counter = (struct process_counter){.event = index, .tid = tid, .starts_thread = i == 0};
        const struct counter_set *leader = topdown_needs_slots(event, &event->encodings[i])
                                               ? find_set(counters, topdown_leader(events, event), tid)
                                               : NULL;
        struct perf_event_attr attributes = perf_attributes(event, &event->encodings[i]);
        attributes.inherit = inherit;
        attributes.inherit_thread = inherit && !counters->follows_children;
        int error = counter_set_open_one(&counter->set, leader, attributes, tid, event_cpu(event));
        /* Before Linux 5.13, child processes inherit it too. */
        attributes.inherit_thread = 0;
        if (error == -EINVAL)
            error = counter_set_open_one(&counter->set, leader, attributes, tid, event_cpu(event));
        if (error)
            return error;
        counters->count++;
    }
    return 0;
}

static int open_event(struct process_counters *counters, const struct event_list *events, uint32_t index,
                      const pid_t *tids, long thread_count)
{
    const struct event *event = &events->events[index];
    size_t first = counters->count;
    int error = 0;
    if (event_pid(event) != 0)
        error = open_on(counters, events, index, event->pid, false);
    for (long i = 0; event_pid(event) == 0 && i < thread_count && !error; i++) {
        error = open_on(counters, events, index, tids[i], true);
        error = error == -ESRCH ? 0 : error;
    }
    while (error && counters->count > first)
        counter_set_close(&counters->counters[--counters->count].set);
    return error;
}

int process_counters_open_on(struct process_counters *counters, const struct event_list *events,
                             event_set wanted, const pid_t *tids, long thread_count)
{
    counters->is_open = true;
    counters->capacity =
        thread_count > 0 ? (size_t)thread_count * event_set_count(wanted) * max_u64(events->core_pmu_count, 1)
                         : 0;
    counters->counters =
        counters->capacity ? pages_reserve(counters->capacity * sizeof *counters->counters) : NULL;

    int first_error = 0;
    EVENT_SET_EACH(index, &wanted) {
        const struct event *event = &events->events[index];
        int error = 0;
        if (event->source == EVENT_FROM_PERF)
            error = counters->counters ? open_event(counters, events, index, tids, thread_count)
                    : thread_count < 0 ? (int)thread_count
                                       : -ENOMEM;
        if (event->source == EVENT_FROM_PERF && !error)
            event_set_add(&counters->from_perf, index);
        else if (event_can_use_usage(event))
            event_set_add(&counters->from_usage, index);
        first_error = first_error ? first_error : error;
    }
    return first_error;
}

int process_counters_open(struct process_counters *counters, const struct event_list *events,
                          event_set wanted)
{
    if (event_set_is_empty(&wanted))
        return process_counters_open_on(counters, events, wanted, NULL, 0);
    size_t size = PROCESS_THREADS_MAX * sizeof(pid_t);
    pid_t *tids = pages_reserve(size);
    long count = tids ? process_list_threads(tids) : -ENOMEM;
    /* Freed after the counters are mapped, the rest would be a hole that splits a collector's young heap. */
    size_t used = (count > 0 ? (size_t)count : 1) * sizeof *tids;
    if (tids && mremap(tids, size, used, 0) != MAP_FAILED)
        size = used;
    int error = process_counters_open_on(counters, events, wanted, tids, count);
    pages_free(tids, size);
    return error;
}

static void read_usage(const event_set *chosen, const struct event_list *events, struct meta_total *totals)
{
    struct usage usage = usage_of_this_process();
    EVENT_SET_EACH(i, chosen)
        totals[i].count = usage.counts[events->events[i].usage];
}

event_set process_counters_read(const struct process_counters *counters, const struct event_list *events,
                                struct meta_total *totals)
{
    for (uint32_t i = 0; i < events->count; i++)
        totals[i] = (struct meta_total){.event = i};
    event_set sound = counters->from_perf;
    event_set_add_all(&sound, &counters->from_usage);
    for (const struct process_counter *counter = counters->counters;
         counter && counter < counters->counters + counters->count; counter++) {
        struct counter_reading reading;
        struct meta_total *total = &totals[counter->event];
        if (!counter_set_read(&counter->set, &reading)) {
            event_set_remove(&sound, counter->event);
            continue;
        }
        total->count += reading.counts[0];
        /* Until the end, missed_ns holds the time running. */
        total->enabled_ns += counter->starts_thread ? reading.enabled_ns : 0;
        total->missed_ns += reading.running_ns;
    }
    for (uint32_t i = 0; i < events->count; i++)
        totals[i].missed_ns = event_can_miss_time(events, &events->events[i])
                                  ? excess(totals[i].enabled_ns, totals[i].missed_ns)
                                  : 0;
    if (!event_set_is_empty(&counters->from_usage))
        read_usage(&counters->from_usage, events, totals);
    return sound;
}

void process_counters_close(struct process_counters *counters)
{
    for (size_t i = 0; i < counters->count; i++)
        counter_set_close(&counters->counters[i].set);
    pages_free(counters->counters, counters->capacity * sizeof *counters->counters);
    *counters = (struct process_counters){0};
}
