#include "plan/options/hook_choice.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/containers/heap.h"
#include "base/text/suggest.h"
#include "hooks/core/names.h"

static bool mark_hook(bool *chosen, const char *name, char *error, size_t error_size)
{
    struct suggestion suggestion = {.typed = name};
    bool known = false;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
        bool matches = strcmp(name, "all") == 0 || strcmp(name, hook_names[i].name) == 0;
        chosen[i] |= matches;
        known |= matches;
        suggest_offer(&suggestion, hook_names[i].name);
    }
    if (known)
        return true;
    char *names = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        heap_append(&names, ", ", hook_names[i].name);
    if (suggestion.nearest[0])
        snprintf(error, error_size, "unknown hook '%s'; did you mean '%s'?", name, suggestion.nearest);
    else
        snprintf(error, error_size, "unknown hook '%s'; --hooks takes all, none, or a list of: %s", name,
                 names);
    free(names);
    return false;
}

char *hook_choice_parse(const char *requested, char *error, size_t error_size)
{
    if (strcmp(requested, "none") == 0 || strcmp(requested, "off") == 0)
        return heap_format("none");
    bool chosen[ARRAY_SIZE(hook_names)] = {false};
    for (const char *entry = requested; entry;) {
        entry += strspn(entry, " ");
        size_t length = strcspn(entry, ",");
        while (length && entry[length - 1] == ' ')
            length--;
        char *name = heap_copy(entry, length);
        bool known = mark_hook(chosen, name, error, error_size);
        free(name);
        if (!known)
            return NULL;
        entry = strchr(entry, ',');
        entry = entry ? entry + 1 : NULL;
    }
    char *list = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        if (chosen[i])
            heap_append(&list, ",", hook_names[i].name);
    return list;
}
