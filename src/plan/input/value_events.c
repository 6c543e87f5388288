/* Lists of events, and lists of those. */
#include <string.h>

#include "events/names/parser_state.h"
#include "events/names/target.h"
#include "plan/input/value.h"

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
    AUTO_FREE char *joined = NULL;
    for (size_t i = index; i < value_item_count(list) && strlen(joined ? joined : "") < EVENT_NAME_SIZE;
         i++) {
        heap_append(&joined, ",", value_item(list, i)->text);
        if (i > index && strchr(value_item(list, i)->text, '/'))
            return value_fail(value, item,
                              "the list splits this event at its comma; put it in quotes: \"%s\"", joined);
    }
    return true;
}

/* `separator` goes before the first event, and then becomes a comma. */
static bool append_entries(struct value *value, const struct element *item, const char **separator)
{
    for (const char *next = item->text; *(next += strspn(next, SEPARATORS)); *separator = ",") {
        AUTO_FREE char *entry = heap_copy(next, event_entry_length_to(next, SEPARATORS));
        struct event_error error;
        if (event_entry_check(entry, true, &error))
            return value_fail(value, item, "%s", error.message);
        if (!value_append(value, item, *separator, entry))
            return false;
        next += strlen(entry);
    }
    return true;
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

static bool can_parse(const char *text, size_t length, bool for_phases, struct event_error *error)
{
    AUTO_FREE char *start = heap_copy(text, length);
    struct event_list scratch = {0};
    event_set named;
    event_list_init(&scratch);
    bool is_sound =
        target_list_is_empty(start) || !target_list_merge(&scratch, start, for_phases, &named, error);
    event_list_free(&scratch);
    return is_sound;
}

bool value_read_targeted(struct value *value, const struct element *element, bool for_phases)
{
    size_t count = value_item_count(element);
    AUTO_FREE size_t *ends = heap_zeroed(count, sizeof *ends);
    for (size_t i = 0; i < count; i++) {
        const struct element *item = value_item(element, i);
        if (!value_expect_text(value, item, "an entry in quotes, such as \"cycles,0,-1\"") ||
            !is_whole(value, element, i) || !value_append(value, item, ";", item->text))
            return false;
        ends[i] = strlen(value->text);
    }
    struct event_error error;
    if (!count || can_parse(value->text, ends[count - 1], for_phases, &error))
        return true;
    /* An item is read in the light of the others, so bisect for the first that spoils the list. */
    size_t bad = PARTITION_POINT(i, count - 1, can_parse(value->text, ends[i], for_phases, &error));
    can_parse(value->text, ends[bad], for_phases, &error);
    return value_fail(value, value_item(element, bad), "%s", error.message);
}
