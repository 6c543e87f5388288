#include "events/parse.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/breakpoint.h"
#include "events/resolve.h"

void event_list_init(struct event_list *list)
{
    struct core_pmus cores;
    core_pmus_find(&cores);
    memset(list, 0, sizeof *list);
    list->core_pmu_count = (uint32_t)max_u64(cores.count, 1);
    list->user_read_bit = cores.count && pmu_has(&cores.pmus[0], "format", "rdpmc");
}

/* Commas between a PMU's slashes separate terms. The slash in a breakpoint opens nothing. */
static size_t entry_length(const char *text)
{
    if (text_starts_with(text, BREAKPOINT_PREFIX))
        return strcspn(text, ",");
    bool in_terms = false;
    size_t length = 0;
    for (; text[length] && (in_terms || text[length] != ','); length++)
        in_terms ^= text[length] == '/';
    return length;
}

static bool name_is_taken(const struct event_list *list, const char *name)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (strcmp(list->events[i].name, name) == 0)
            return true;
    return strcmp(name, "time") == 0 || strcmp(name, "energy") == 0 || text_starts_with(name, "energy:");
}

static enum event_error_kind append(struct event_list *list, const struct core_pmus *cores, const char *text,
                                    size_t length, struct event_error *error)
{
    while (strchr(SPELLING_SPACE, text[length - 1]))
        length--;
    char entry[EVENT_NAME_SIZE];
    text_copy(entry, min_u64(length + 1, sizeof entry), text);
    if (strcmp(entry, "time") == 0)
        return EVENT_OK;

    struct event event;
    struct spelling spelling = {.text = entry, .cores = cores, .event = &event, .error = error};
    if (length >= sizeof entry) {
        text_copy(entry + 40, sizeof "...", "...");
        return spelling_fail(&spelling, EVENT_ERROR_TOO_LONG,
                             "it has %zu bytes and the limit is %d; look for a missing comma or slash",
                             length, EVENT_NAME_SIZE - 1);
    }
    if (resolve_entry(&spelling))
        return error->kind;
    if (name_is_taken(list, event.name))
        return spelling_fail(&spelling, EVENT_ERROR_DUPLICATE,
                             "the name '%s' would be in the report twice; give each event once", event.name);
    if (list->count == EVENT_LIST_MAX)
        return spelling_fail(&spelling, EVENT_ERROR_TOO_MANY,
                             "a list holds at most %d events; count the rest in another run", EVENT_LIST_MAX);
    memcpy(&list->events[list->count++], &event, sizeof event);
    return EVENT_OK;
}

static enum event_error_kind append_all(struct event_list *list, const char *text, struct event_error *error)
{
    if (!text[strspn(text, SPELLING_SPACE)]) {
        text_copy(error->message, sizeof error->message,
                  "the event list is empty; name events as in task-clock,page-faults, or 'time' for none");
        return EVENT_ERROR_EMPTY_LIST;
    }
    struct core_pmus cores;
    core_pmus_find(&cores);
    for (unsigned number = 1;; number++) {
        text += strspn(text, SPELLING_SPACE);
        size_t length = entry_length(text);
        if (!length) {
            snprintf(error->message, sizeof error->message,
                     "entry %u of the event list is empty; remove the extra comma", number);
            return EVENT_ERROR_EMPTY_ENTRY;
        }
        enum event_error_kind kind = append(list, &cores, text, length, error);
        if (kind || !text[length])
            return kind;
        text += length + 1;
    }
}

enum event_error_kind event_list_parse(struct event_list *list, const char *text, struct event_error *error)
{
    uint32_t count = list->count;
    error->kind = append_all(list, text, error);
    if (error->kind)
        list->count = count;
    else
        error->message[0] = '\0';
    return error->kind;
}
