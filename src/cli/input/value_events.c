/* Lists of events, and lists of those. */
#include <stdlib.h>
#include <string.h>

#include "cli/input/value.h"
#include "events/breakpoint.h"
#include "events/target.h"

/* White space separates too, as in a `pmc:` line. */
#define SEPARATORS ", \t\n"

static bool has_odd_slashes(const char *text)
{
    bool odd = false;
    for (; *text; text++)
        odd ^= *text == '/';
    return odd;
}

/* YAML cuts an unquoted [cpu/event=1,umask=2/] into two items. */
static bool is_whole(const struct value *value, const struct element *list, size_t index)
{
    const struct element *item = value_item(list, index);
    if (!has_odd_slashes(item->text) || strstr(item->text, BREAKPOINT_PREFIX))
        return true;
    char *joined = NULL;
    bool closed = false;
    for (size_t i = index;
         !closed && i < value_item_count(list) && strlen(joined ? joined : "") < EVENT_NAME_SIZE; i++) {
        heap_append(&joined, ",", value_item(list, i)->text);
        closed = i > index && strchr(value_item(list, i)->text, '/');
    }
    if (closed)
        value_fail(value, item, "the list splits this event at its comma; put it in quotes: \"%s\"", joined);
    free(joined);
    return !closed;
}

/* `separator` goes before the first event, and then becomes a comma. */
static bool append_entries(struct value *value, const struct element *item, const char **separator)
{
    bool appended = true;
    for (const char *next = item->text; appended && *(next += strspn(next, SEPARATORS)); *separator = ",") {
        char *entry = heap_copy(next, event_entry_length_to(next, SEPARATORS));
        struct event_error error;
        appended = event_entry_check(entry, true, &error) == EVENT_OK
                       ? value_append(value, item, *separator, entry)
                       : value_fail(value, item, "%s", error.message);
        next += strlen(entry);
        free(entry);
    }
    return appended;
}

static bool append_list(struct value *value, const struct element *list, const char *separator)
{
    for (size_t i = 0; i < value_item_count(list); i++) {
        const struct element *item = value_item(list, i);
        if (!value_expect_text(value, item, "the name of an event") || !is_whole(value, list, i) ||
            !append_entries(value, item, &separator))
            return false;
    }
    return true;
}

bool value_read_events(struct value *value, const struct element *element)
{
    if (element->kind == ELEMENT_LIST && element->children.count &&
        element->children.items[0]->kind == ELEMENT_LIST)
        return value_fail(value, element,
                          "expected names of events, but found lists; those belong under 'pmc_groups'");
    return append_list(value, element, ",");
}

bool value_read_groups(struct value *value, const struct element *element)
{
    for (size_t i = 0; i < value_item_count(element); i++)
        if (!is_whole(value, element, i) || !append_list(value, value_item(element, i), ";"))
            return false;
    return true;
}

bool value_read_targeted(struct value *value, const struct element *element, bool for_phases)
{
    struct event_list *scratch = heap_zeroed(1, sizeof *scratch);
    bool read = true;
    /* Checking the list as it grows finds the line of the first item that spoils it. */
    for (size_t i = 0; read && i < value_item_count(element); i++) {
        const struct element *item = value_item(element, i);
        read = value_expect_text(value, item, "an entry in quotes, such as \"cycles,0,-1\"") &&
               is_whole(value, element, i) && value_append(value, item, ";", item->text);
        struct event_error error;
        event_set named;
        event_list_init(scratch);
        if (read && !target_list_is_empty(item->text) &&
            target_list_merge(scratch, value->text, for_phases, &named, &error))
            read = value_fail(value, item, "%s", error.message);
    }
    free(scratch);
    return read;
}
