#include "events/event_set.h"

void event_set_add_all(event_set *set, const event_set *others)
{
    for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
        set->words[i] |= others->words[i];
}

bool event_set_is_empty(const event_set *set)
{
    return event_set_next(set, 0) == EVENTS_MAX;
}

event_set event_set_with(event_set set, uint32_t index)
{
    event_set_add(&set, index);
    return set;
}

event_set event_set_union(event_set a, event_set b)
{
    event_set_add_all(&a, &b);
    return a;
}

event_set event_set_common(event_set a, event_set b)
{
    for (size_t i = 0; i < ARRAY_SIZE(a.words); i++)
        a.words[i] &= b.words[i];
    return a;
}

event_set event_set_without(event_set set, event_set others)
{
    for (size_t i = 0; i < ARRAY_SIZE(set.words); i++)
        set.words[i] &= ~others.words[i];
    return set;
}

bool event_set_overlaps(event_set a, event_set b)
{
    a = event_set_common(a, b);
    return !event_set_is_empty(&a);
}

bool event_set_equals(event_set a, event_set b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

uint32_t event_set_count(event_set set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(set.words); i++)
        count += set.words[i] ? (uint32_t)__builtin_popcountll(set.words[i]) : 0;
    return count;
}

uint32_t event_set_next(const event_set *set, uint32_t from)
{
    for (; from < EVENTS_MAX; from = (from | (MASK_BITS - 1)) + 1) {
        uint64_t rest = set->words[from / MASK_BITS] >> from % MASK_BITS;
        if (rest)
            return from + (uint32_t)__builtin_ctzll(rest);
    }
    return EVENTS_MAX;
}
