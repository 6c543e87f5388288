#include "plan/option_spec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/text/boolean.h"
#include "base/text/filter.h"
#include "base/text/suggest.h"
#include "plan/quantity.h"
#include "plan/range_list.h"

const char *option_choice(const struct option_spec *option, size_t index)
{
    if (option->choice)
        return option->choice(index);
    return option->choices ? option->choices[index * (option->choice_stride / sizeof(char *))] : NULL;
}

void option_list_choices(const struct option_spec *option, bool marks_preset, char list[OPTION_CAUSE_SIZE])
{
    list[0] = '\0';
    const char *choice;
    for (size_t i = 0; (choice = option_choice(option, i)); i++) {
        const char *separator = option_choice(option, i + 1) ? ", " : " or ";
        bool is_marked = marks_preset && option->preset && strcmp(choice, option->preset) == 0;
        text_append(list, OPTION_CAUSE_SIZE, separator, "%s%s", choice, is_marked ? " (default)" : "");
    }
}

int option_choose(const struct option_spec *option, const char *text, char *cause)
{
    struct suggestion suggestion = {.typed = text};
    for (size_t i = 0; option_choice(option, i); i++) {
        if (strcmp(option_choice(option, i), text) == 0)
            return (int)i;
        suggest_offer_in_full(&suggestion, option_choice(option, i));
    }
    char list[OPTION_CAUSE_SIZE];
    option_list_choices(option, false, list);
    if (suggestion.nearest[0])
        option_refuse(cause, "it takes %s; did you mean '%s'?", list, suggestion.nearest);
    else
        option_refuse(cause, "it takes %s", list);
    return -1;
}

/* Little-endian, as wire.h insists. */
uint64_t option_load_number(const struct option_spec *option, const void *field)
{
    uint64_t number = 0;
    memcpy(&number, field, option->size);
    return number;
}

void option_store_number(const struct option_spec *option, void *field, uint64_t number)
{
    memcpy(field, &number, option->size);
}

static bool parse_number(const struct option_spec *option, const char *text, void *field, char *cause)
{
    uint64_t most = option_most(option);
    uint64_t number = 0;
    bool is_sound = option->type == VALUE_NUMBER    ? text_to_u64(text, &number)
                    : option->type == VALUE_DECIMAL ? quantity_parse_decimal(text, option->unit, &number)
                    : option->type == VALUE_TIME    ? quantity_parse_time(text, option->unit, &number)
                                                    : quantity_parse_size(text, &number);
    if (is_sound && number >= option->least && number <= most) {
        option_store_number(option, field, number);
        return true;
    }
    if (option->wanted)
        return option_refuse(cause, "it takes %s", option->wanted);
    if (option->type == VALUE_TIME)
        return option_refuse(cause, "it takes a time in ns, us, ms, s, min or h, such as 1.5s");
    if (most == UINT64_MAX && option->least)
        return option_refuse(cause, "it takes a whole number from %" PRIu64, option->least);
    return option_refuse(cause, "it takes a whole number from %" PRIu64 " to %" PRIu64, option->least, most);
}

static bool parse_text(const struct option_spec *option, const char *text, void *field, char *cause)
{
    bool is_copied = option_copies_text(option);
    if (is_copied && strlen(text) >= option->size)
        return option_refuse(cause, "it has %zu bytes and the limit is %zu; shorten it", strlen(text),
                             option->size - 1);
    if (option->type == VALUE_PATTERN && text[0]) {
        struct filter *filter = filter_compile(text, cause, OPTION_CAUSE_SIZE);
        if (!filter)
            return false;
        filter_free(filter);
    }
    if (is_copied)
        text_copy(field, option->size, text);
    else
        *(const char **)field = text;
    return true;
}

static bool parse_ranks(const char *text, struct range_list *ranks, char *cause)
{
    bool is_all = strcmp(text, "all") == 0;
    return range_list_parse(ranks, &ranges_of_ranks, is_all ? "" : text, cause, OPTION_CAUSE_SIZE) &&
           (is_all || ranks->count || option_refuse(cause, "it names no rank; write them as in 0,4-7"));
}

static bool parse_filter(const char *text, const struct filter **filter, char *cause)
{
    if (*filter)
        return option_refuse(cause, "give it once, and join patterns with |");
    *filter = filter_compile(text, cause, OPTION_CAUSE_SIZE);
    return *filter != NULL;
}

bool option_parse(const struct option_spec *option, const char *text, void *field, char *cause)
{
    switch (option->type) {
    case VALUE_SWITCH:
        return boolean_parse(text, field) ||
               option_refuse(cause, "it takes 1, true, yes or on, and 0, false, no or off");
    case VALUE_NUMBER:
    case VALUE_DECIMAL:
    case VALUE_TIME:
    case VALUE_SIZE:
        return parse_number(option, text, field, cause);
    case VALUE_CHOICE: {
        int index = option_choose(option, text, cause);
        if (index >= 0)
            option_store_number(option, field, (uint64_t)index);
        return index >= 0;
    }
    case VALUE_RANKS:
        return parse_ranks(text, field, cause);
    case VALUE_ITERATIONS:
        return range_list_parse(field, &ranges_of_calls, text, cause, OPTION_CAUSE_SIZE);
    case VALUE_FILTER:
        return parse_filter(text, field, cause);
    default:
        return parse_text(option, text, field, cause);
    }
}

bool option_set(const struct option_spec *option, const char *text, void *settings,
                char error[OPTION_ERROR_SIZE])
{
    char cause[OPTION_CAUSE_SIZE];
    if ((option->parse ? option->parse : option_parse)(option, text, (char *)settings + option->offset,
                                                       cause))
        return true;
    /* No flag or key can give a switch a wrong word. */
    char name[128];
    if (option->type == VALUE_SWITCH && option->variable)
        text_copy(name, sizeof name, option->variable);
    else
        snprintf(name, sizeof name, option->variable ? "--%s (%s)" : "--%s", option->name, option->variable);
    snprintf(error, OPTION_ERROR_SIZE, "%s cannot be '%.200s'; %s", name, text, cause);
    return false;
}
