/* Which of the plan's events a GPU has, and which of them are fractions or ratios. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "devices/core/aggregation.h"
#include "devices/rocm/rocm.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct catalogue {
    struct entry {
        struct rocp_counter counter;
        bool is_reached;
        struct entry *next_reached;
    } * entries;
    size_t count;
    char *cause;
};

static int on_counters(uint64_t agent, uint64_t *ids, size_t count, void *context)
{
    (void)agent;
    struct catalogue *catalogue = context;
    struct entry *entries = realloc(catalogue->entries, (catalogue->count + count + 1) * sizeof *entries);
    if (!entries) {
        text_copy(catalogue->cause, ROCM_CAUSE_SIZE, "memory has run out");
        return ROCP_SUCCESS;
    }
    catalogue->entries = entries;
    for (size_t i = 0; i < count; i++) {
        struct rocp_counter counter = {0};
        if (ROCM_CALL(catalogue->cause, query_counter_info, ids[i], ROCP_COUNTER_VERSION, &counter) &&
            counter.name)
            entries[catalogue->count++] = (struct entry){.counter = counter};
    }
    return ROCP_SUCCESS;
}

static struct entry *find(const struct catalogue *catalogue, const char *name, size_t length)
{
    for (size_t i = 0; i < catalogue->count; i++) {
        const char *other = catalogue->entries[i].counter.name;
        if (strncmp(other, name, length) == 0 && !other[length])
            return &catalogue->entries[i];
    }
    return NULL;
}

/* Decimals for every derived counter would cost sums of operations the range that they need. */
static bool gives_fractions(const char *formula)
{
    return strpbrk(formula, "/.") || strstr(formula, "avr");
}

/* Whether `holds` is true of its formula, or of that of a counter that it is derived from. */
static bool any_formula(const struct catalogue *catalogue, struct entry *first, bool (*holds)(const char *))
{
    for (size_t i = 0; i < catalogue->count; i++) {
        catalogue->entries[i].is_reached = &catalogue->entries[i] == first;
        catalogue->entries[i].next_reached = NULL;
    }
    for (struct entry *entry = first, *last = first; entry; entry = entry->next_reached) {
        const char *text = entry->counter.expression ? entry->counter.expression : "";
        if (holds(text))
            return true;
        for (size_t length; *text; text += length ? length : 1) {
            length = strspn(text, NAME_CHARACTERS);
            struct entry *term = length ? find(catalogue, text, length) : NULL;
            if (term && !term->is_reached) {
                term->is_reached = true;
                last = last->next_reached = term;
            }
        }
    }
    return false;
}

event_set rocm_look_up_counters(struct rocm_gpu *gpu, const struct event_list *events)
{
    event_set wanted = devices_wanted_events(gpu->index);
    struct catalogue catalogue = {.cause = gpu->refusal};
    if (!event_set_is_empty(&wanted))
        ROCM_CALL(gpu->refusal, iterate_agent_supported_counters, gpu->agent, on_counters, &catalogue);
    event_set fractions = NO_EVENTS;
    EVENT_SET_EACH(index, &wanted) {
        const char *name = events->events[index].name;
        struct entry *entry = find(&catalogue, name, strcspn(name, ":"));
        if (!entry)
            continue;
        event_set_add(&gpu->known, index);
        gpu->counters[index] = entry->counter.id;
        if (any_formula(&catalogue, entry, gives_fractions))
            event_set_add(&fractions, index);
        if (entry->counter.flags & ROCP_COUNTER_IS_CONSTANT ||
            any_formula(&catalogue, entry, formula_is_of_ratio))
            event_set_add(&gpu->ratios, index);
    }
    free(catalogue.entries);
    return fractions;
}
