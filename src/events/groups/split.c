#include "events/groups/pack.h"

#include <string.h>

#include "base/text.h"
#include "events/names/parse.h"

#define SHELL_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.,:/=+@"

/* The first part also has the events that compete for nothing. */
static bool is_in_part(const struct packing *parts, uint32_t part, uint32_t index)
{
    bool is_packed = false;
    for (uint32_t i = 0; i < parts->count; i++)
        is_packed |= event_set_has(&parts->groups[i], index);
    return is_packed ? event_set_has(&parts->groups[part], index) : part == 0;
}

bool split_describe(char *out, size_t size, const struct event_list *list, const char *written,
                    const struct packing *parts)
{
    out[0] = '\0';
    for (uint32_t part = 0; part < parts->count; part++) {
        const char *separator = out[0] ? " -g " : "-g ";
        for (struct entries entry = {.next = written, .end = strchr(written, '\0')}; entries_next(&entry);) {
            uint32_t index = event_entry_find(list, &entry);
            if (index == list->count || !is_in_part(parts, part, index))
                continue;
            text_append(out, size, "", entry.modifiers[0] ? "%s\\{" : "%s", separator);
            for (const char *next = entry.text; next < entry.text + entry.length; next++)
                text_append(out, size, "", strchr(SHELL_SAFE, *next) ? "%c" : "\\%c", *next);
            if (entry.modifiers[0])
                text_append(out, size, "", "\\}:%s", entry.modifiers);
            separator = ",";
        }
    }
    return strlen(out) + 1 < size;
}
