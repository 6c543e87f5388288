#include "events/event.h"

#include <stdio.h>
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

void event_list_names(const struct event_list *list, const event_set *events, char names[EVENT_NAMES_SIZE])
{
    size_t length = 0;
    uint32_t more = 0;
    names[0] = '\0';
    EVENT_SET_EACH(i, events) {
        if (length + EVENT_NAME_SIZE + 32 > EVENT_NAMES_SIZE)
            more++;
        else
            length += (size_t)snprintf(names + length, EVENT_NAMES_SIZE - length, "%s%s", length ? ", " : "",
                                       list->events[i].name);
    }
    if (more)
        snprintf(names + length, EVENT_NAMES_SIZE - length, " and %u more", more);
}
