#include "events/event.h"

#include <sys/mman.h>

#include "base/pages.h"

#define FIRST_CAPACITY 64

struct event *event_list_push(struct event_list *list)
{
    if (list->count == EVENTS_MAX)
        return NULL;
    if (list->count == list->capacity) {
        uint32_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
        size_t size = capacity * sizeof *list->events;
        void *events = list->capacity
                           ? mremap(list->events, list->capacity * sizeof *list->events, size, MREMAP_MAYMOVE)
                           : pages_reserve(size);
        if (!events || events == MAP_FAILED)
            return NULL;
        list->events = events;
        list->capacity = capacity;
    }
    return &list->events[list->count++];
}

void event_list_free(struct event_list *list)
{
    pages_free(list->events, list->capacity * sizeof *list->events);
    *list = (struct event_list){0};
}

uint32_t event_list_count_available(const struct event_list *list)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < list->count; i++)
        count += list->events[i].source != EVENT_UNAVAILABLE;
    return count;
}

struct name_list event_list_names(const struct event_list *list, const event_set *events)
{
    struct name_list names = {.most = NAME_LIST_EVENTS};
    EVENT_SET_EACH(i, events)
        name_list_add(&names, "%s", list->events[i].name);
    return names;
}
