/* Some events of a list, by index. */
#ifndef ERGON_EVENTS_EVENT_SET_H
#define ERGON_EVENTS_EVENT_SET_H

#include "format/record/records.h"

typedef struct {
    uint64_t words[MASKS_FOR(EVENTS_MAX)];
} event_set;

#define NO_EVENTS ((event_set){{0}})

static inline bool event_set_has(const event_set *set, uint32_t index)
{
    return set->words[index / MASK_BITS] >> index % MASK_BITS & 1;
}

static inline void event_set_add(event_set *set, uint32_t index)
{
    set->words[index / MASK_BITS] |= MASK_BIT(index);
}

static inline void event_set_remove(event_set *set, uint32_t index)
{
    set->words[index / MASK_BITS] &= ~MASK_BIT(index);
}

/* These two use little stack, for code that runs on the program's. */
void event_set_add_all(event_set *set, const event_set *others);
bool event_set_is_empty(const event_set *set);

event_set event_set_with(event_set set, uint32_t index);
event_set event_set_union(event_set a, event_set b);
event_set event_set_common(event_set a, event_set b);
event_set event_set_without(event_set set, event_set others);
bool event_set_overlaps(event_set a, event_set b);
bool event_set_equals(event_set a, event_set b);
uint32_t event_set_count(event_set set);

/* The lowest index from `from` on, or EVENTS_MAX. */
uint32_t event_set_next(const event_set *set, uint32_t from);

#define EVENT_SET_EACH(index, set)                                                                           \
    for (uint32_t index = event_set_next(set, 0); (index) < EVENTS_MAX;                                      \
         (index) = event_set_next(set, (index) + 1))

/* The events of a list for which `condition` holds. It sees each as the pointer `item`. */
#define EVENTS_WHERE(list, item, condition)                                                                  \
    ({                                                                                                       \
        event_set matches_ = NO_EVENTS;                                                                      \
        for (uint32_t index_ = 0; index_ < (list)->count; index_++) {                                        \
            const struct event *(item) = &(list)->events[index_];                                            \
            if (condition)                                                                                   \
                event_set_add(&matches_, index_);                                                            \
        }                                                                                                    \
        matches_;                                                                                            \
    })

#endif
