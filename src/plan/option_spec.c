#include "plan/option_spec.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/text/boolean.h"
#include "base/text/filter.h"
#include "base/text/suggest.h"
#include "plan/iterations.h"
#include "plan/quantity.h"
#include "plan/rank_list.h"

bool option_refuse(char *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, OPTION_CAUSE_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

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
        size_t length = strlen(list);
        snprintf(list + length, OPTION_CAUSE_SIZE - length, "%s%s%s", i ? separator : "", choice,
                 is_marked ? " (default)" : "");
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

uint64_t option_load_number(const struct option_spec *option, const void *field)
{
    if (option->size == sizeof(uint8_t))
        return *(const uint8_t *)field;
    return option->size == sizeof(uint32_t) ? *(const uint32_t *)field : *(const uint64_t *)field;
}

void option_store_number(const struct option_spec *option, void *field, uint64_t number)
{
    if (option->size == sizeof(uint8_t))
        *(uint8_t *)field = (uint8_t)number;
    else if (option->size == sizeof(uint32_t))
        *(uint32_t *)field = (uint32_t)number;
    else
        *(uint64_t *)field = number;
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
    case VALUE_RANKS: {
        const char *fault = rank_list_parse(field, text);
        return !fault || option_refuse(cause, "%s", fault);
    }
    case VALUE_ITERATIONS:
        return iterations_parse(field, text, cause, OPTION_CAUSE_SIZE);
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
