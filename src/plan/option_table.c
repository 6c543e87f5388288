/* The rows of option_table.def, and the parsers that only they use. */
#include <stdio.h>
#include <string.h>

#include "base/hook_names.h"
#include "base/text.h"
#include "base/text/boolean.h"
#include "base/text/suggest.h"
#include "format/record/layout.h"
#include "plan/plan.h"
#include "plan/quantity.h"

static const char *hook_choice(size_t index)
{
    static const char *const others[] = {"all", "none", NULL};
    return index < ARRAY_SIZE(hook_names) ? hook_names[index].name : others[index - ARRAY_SIZE(hook_names)];
}

static bool mark_hook(const char *name, bool *chosen, char *cause)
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
    if (suggestion.nearest[0])
        return option_refuse(cause, "unknown hook '%s'; did you mean '%s'?", name, suggestion.nearest);
    option_refuse(cause, "unknown hook '%s'; it takes all, none, or a list of", name);
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        text_append(cause, OPTION_CAUSE_SIZE, i ? ", " : " ", "%s", hook_names[i].name);
    return false;
}

static bool parse_hooks(const struct option_spec *option, const char *text, void *field, char *cause)
{
    if (strcmp(text, "none") == 0 || strcmp(text, "off") == 0)
        return text_copy(field, option->size, "none");
    bool chosen[ARRAY_SIZE(hook_names)] = {false};
    for (const char *entry = text; entry; entry = entry ? entry + 1 : NULL) {
        char name[SUGGEST_NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, ","), entry);
        if (!mark_hook(text_trim(name), chosen, cause))
            return false;
        entry = strchr(entry, ',');
    }
    text_copy(field, option->size, "");
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++)
        if (chosen[i])
            text_append(field, option->size, ",", "%s", hook_names[i].name);
    return true;
}

static bool parse_size_or_none(const struct option_spec *option, const char *text, void *field, char *cause)
{
    if (strcasecmp(text, "none") != 0)
        return option_parse(option, text, field, cause);
    *(uint64_t *)field = QUANTITY_NO_LIMIT;
    return true;
}

static bool parse_stacks(const struct option_spec *option, const char *text, void *field, char *cause)
{
    bool is_on = true;
    if (strcmp(text, "auto") != 0 && !boolean_parse(text, &is_on))
        return option_parse(option, text, field, cause);
    *(uint32_t *)field = is_on ? STACKS_AUTO : 0;
    return true;
}

#define CHOICES(...) OPTION_CHOICES(((const char *const[]){__VA_ARGS__, NULL}))

const struct option_spec plan_options[OPTION_COUNT + 1] = {
#define OPTION(type, member, ...) {__VA_ARGS__, OPTION_FIELD(struct plan, member)},
#include "plan/option_table.def"
};
