#include "plan/input/value.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text/boolean.h"
#include "base/text/filter.h"
#include "base/text/text_file.h"
#include "job/lead_rank.h"
#include "job/placeholders.h"
#include "plan/input/keys.h"
#include "plan/options/hook_choice.h"
#include "plan/plan.h"

#define VALUE_SIZE_MAX (256 << 10)
#define EXACT_IN_A_DOUBLE 0x1p53

bool value_fail(const struct value *value, const struct element *element, const char *format, ...)
{
    char message[1280];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return document_fail(value->document, element->line, "%s: %s", value->key, message);
}

static bool fail_expecting(const struct value *value, const struct element *element, const char *wanted)
{
    if (element->kind == ELEMENT_TEXT || element->kind == ELEMENT_LITERAL)
        return value_fail(value, element,
                          element->kind == ELEMENT_TEXT ? "expected %s, not '%.80s'"
                                                        : "expected %s, not %.80s",
                          wanted, element->text);
    const char *found = element->kind == ELEMENT_LIST  ? "a list"
                        : element->kind == ELEMENT_MAP ? "keys and values"
                                                       : "nothing";
    return value_fail(value, element, "expected %s, but found %s", wanted, found);
}

bool value_expect_text(const struct value *value, const struct element *element, const char *wanted)
{
    if (element->kind != ELEMENT_TEXT)
        return fail_expecting(value, element, wanted);
    if (strlen(element->text) > VALUE_SIZE_MAX)
        return value_fail(value, element, "the value is longer than %d bytes", VALUE_SIZE_MAX);
    if (strstr(element->text, TEXT_INVALID))
        return value_fail(value, element, "the value has bytes that are not text; save the file as UTF-8");
    if (text_starts_with(element->text, "\u201c") || text_starts_with(element->text, "\u2018"))
        return value_fail(value, element, "the value is in curly quotes; type straight ones");
    return true;
}

bool value_append(struct value *value, const struct element *element, const char *separator, const char *more)
{
    heap_append(&value->text, separator, more);
    return strlen(value->text) <= VALUE_SIZE_MAX ||
           value_fail(value, element, "the value is longer than %d bytes", VALUE_SIZE_MAX);
}

static char *trimmed(const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t", text[length - 1]))
        length--;
    return heap_copy(text, length);
}

/* Also takes 3.0 and 1e3, as other programs write them. Not 1.000, which in much of the world is 1000. */
static bool to_whole_number(const struct element *element, uint64_t *number)
{
    char *text = trimmed(element->text);
    bool whole = text_to_u64(text, number);
    if (!whole && text[0] && !text[strspn(text, "0123456789.eE+-")]) {
        char *end;
        double real = strtod(text, &end);
        const char *point = strchr(text, '.');
        bool is_ambiguous = element->kind == ELEMENT_TEXT && point && strcmp(point, ".000") == 0;
        whole =
            !*end && !is_ambiguous && real >= 0 && real < EXACT_IN_A_DOUBLE && real == (double)(uint64_t)real;
        *number = whole ? (uint64_t)real : 0;
    }
    free(text);
    return whole;
}

static bool read_number(struct value *value, const struct element *element, uint64_t lowest, uint64_t highest)
{
    char text[80];
    uint64_t number;
    if (to_whole_number(element, &number) && number >= lowest && number <= highest) {
        snprintf(text, sizeof text, "%" PRIu64, number);
        return value_append(value, element, "", text);
    }
    snprintf(text, sizeof text, "a whole number from %" PRIu64 " to %" PRIu64, lowest, highest);
    return fail_expecting(value, element, text);
}

static int find_word(const struct element *element, const char *const *words)
{
    char *text = trimmed(element->text);
    int index = 0;
    while (words[index] && strcasecmp(words[index], text) != 0)
        index++;
    free(text);
    return words[index] ? index : -1;
}

static bool read_switch(struct value *value, const struct element *element)
{
    char *text = trimmed(element->text);
    bool is_on = false;
    bool is_known = switch_parse(text, &is_on);
    free(text);
    return is_known ? value_append(value, element, "", is_on ? SWITCH_ON : SWITCH_OFF)
                    : fail_expecting(value, element, "true or false");
}

static bool read_choice(struct value *value, const struct element *element, const char *const *choices)
{
    if (element->kind == ELEMENT_TEXT && !element->text[0])
        return true;
    int index = find_word(element, choices);
    if (index >= 0)
        return value_append(value, element, ",", choices[index]);
    char allowed[OPTION_CAUSE_SIZE];
    option_list_choices(&(struct option_spec){OPTION_CHOICES(choices)}, false, allowed);
    fail_expecting(value, element, allowed);
    return false;
}

/* In single quotes or none, a doubled backslash stays doubled. */
static void notice_doubled_backslash(const struct value *value, const struct element *element)
{
    for (const char *at = element->text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (at[1] == '\\' && at[2] && strchr("bdswBDSW", at[2])) {
            value_fail(value, element,
                       "this pattern looks for a real backslash and a '%c'; for \\%c, write one backslash",
                       at[2], at[2]);
            return;
        }
    }
}

static bool read_pattern(struct value *value, const struct element *element)
{
    if (!value_expect_text(value, element, "one pattern in quotes, such as '[gs]emm|conv'"))
        return false;
    if (strlen(element->text) >= PLAN_PATTERN_SIZE)
        return value_fail(value, element, "the pattern is longer than %d bytes", PLAN_PATTERN_SIZE - 1);
    if (strchr(element->text, '\b'))
        return value_fail(value, element, "the pattern holds a backspace; for a word boundary write \\b");
    char error[512];
    struct filter *filter = element->text[0] ? filter_compile(element->text, error, sizeof error) : NULL;
    if (element->text[0] && !filter)
        return value_fail(value, element, "bad pattern '%.200s': %s", element->text, error);
    filter_free(filter);
    if (is_lead_rank())
        notice_doubled_backslash(value, element);
    return value_append(value, element, "", element->text);
}

static bool check_ranges(const struct value *value, const struct element *element, const char *text)
{
    char error[512];
    struct iterations iterations = {0};
    return !text[0] || iterations_parse(&iterations, text, error, sizeof error) ||
           value_fail(value, element, "%s", error);
}

/* Without quotes, YAML reads [1, [8-12]] as lists within a list.
 * NOLINTNEXTLINE(misc-no-recursion): a document's depth is limited */
static bool append_ranges(struct value *value, const struct element *element)
{
    if (element->kind == ELEMENT_LIST) {
        VECTOR_EACH(child, &element->children)
            if (!append_ranges(value, *child))
                return false;
        return true;
    }
    if (element->kind != ELEMENT_LITERAL &&
        !value_expect_text(value, element, "ranges such as \"[1, 3, [8-12]]\""))
        return false;
    uint64_t number;
    char *text = to_whole_number(element, &number) ? heap_format("%" PRIu64, number) : trimmed(element->text);
    bool appended =
        !text[0] || (check_ranges(value, element, text) && value_append(value, element, ",", text));
    free(text);
    return appended;
}

static bool read_hooks(struct value *value, const struct element *element)
{
    for (size_t i = 0; i < value_item_count(element); i++)
        if (!value_expect_text(value, value_item(element, i), "all, none or names of hooks") ||
            !value_append(value, element, ",", value_item(element, i)->text))
            return false;
    if (!value->text)
        return value_append(value, element, "", "none");
    char error[512];
    char *hooks = hook_choice_parse(value->text, error, sizeof error);
    bool known = hooks != NULL;
    free(hooks);
    return known || value_fail(value, element, "%s", error);
}

static bool read_path(struct value *value, const struct element *element, bool has_placeholders)
{
    char error[512];
    if (!value_expect_text(value, element, "a path in quotes"))
        return false;
    if (has_placeholders && !placeholders_check(element->text, error, sizeof error))
        return value_fail(value, element, "%s", error);
    /* No shell has seen this path. */
    const char *home = getenv("HOME");
    bool is_in_home = home && text_starts_with(element->text, "~/");
    return value_append(value, element, "", is_in_home ? home : "") &&
           value_append(value, element, "", element->text + is_in_home);
}

static bool read_formats(struct value *value, const struct element *element)
{
    static const char *const formats[] = {"csv", "json", "pftrace", "otf2", "rocpd", NULL};
    for (size_t i = 0; i < value_item_count(element); i++) {
        const struct element *item = value_item(element, i);
        if (!value_expect_text(value, item, "names of formats"))
            return false;
        for (const char *next = item->text; *(next += strspn(next, " ,")); next += strcspn(next, " ,")) {
            struct element word = {
                .kind = ELEMENT_TEXT, .line = item->line, .text = heap_copy(next, strcspn(next, " ,"))};
            bool known = read_choice(value, &word, formats);
            free(word.text);
            if (!known)
                return false;
        }
    }
    return true;
}

bool value_read(struct value *value, int meaning, const struct element *element)
{
    switch (meaning) {
    case OPTION_EVENTS:
        return value_read_events(value, element);
    case OPTION_GROUP:
        return value_read_groups(value, element);
    case OPTION_WORK_EVENTS:
    case OPTION_PHASE_EVENTS:
        return value_read_targeted(value, element, meaning == OPTION_PHASE_EVENTS);
    case OPTION_SCOPE:
        return read_choice(value, element, scope_names);
    case OPTION_INTERVAL:
        return read_number(value, element, 1, UINT32_MAX);
    case OPTION_SEED:
        return read_number(value, element, 0, UINT64_MAX);
    case OPTION_ROTATE:
        return read_choice(value, element, rotate_names);
    case OPTION_COUNTER_READ:
        return read_choice(value, element, counter_read_names);
    case OPTION_CLOCK:
        return read_choice(value, element, plan_clock_names);
    case OPTION_INCLUDE:
    case OPTION_EXCLUDE:
    case OPTION_MSPROF_SPANS:
        return read_pattern(value, element);
    case OPTION_ITERATIONS:
        return append_ranges(value, element) && (!value->text || check_ranges(value, element, value->text));
    case OPTION_SAMPLE_PERIOD:
        return value_read_quantity(value, element, QUANTITY_SAMPLE_PERIOD);
    case OPTION_MAX_SIZE:
        return value_read_quantity(value, element, QUANTITY_MAX_SIZE);
    case OPTION_SEGMENT_SIZE:
        return value_read_quantity(value, element, QUANTITY_SEGMENT_SIZE);
    case OPTION_SEGMENT_AGE:
        return value_read_quantity(value, element, QUANTITY_SEGMENT_AGE);
    case OPTION_RANKS:
        return value_read_ranks(value, element);
    case OPTION_MSPROF_DEVICES:
    case OPTION_MSPROF_METRICS:
    case OPTION_MSPROF_MASK:
        return value_read_msprof(value, element, meaning - OPTION_MSPROF_SPANS);
    case OPTION_MSPROF_OUTPUT:
    case OPTION_BUFFER_DIR:
        return read_path(value, element, false);
    case OPTION_HOOKS:
        return read_hooks(value, element);
    case OPTION_OUTPUT:
    case KEY_OUTPUT_FILE:
        return read_path(value, element, true);
    case KEY_OUTPUT_FORMAT:
        return read_formats(value, element);
    case OPTION_INPUT:
        return value_fail(value, element, "an input file cannot name another; put all the jobs in one");
    case OPTION_ON_SEGMENT:
        return value_fail(
            value, element,
            "an input file cannot start a command; give it with --on-segment (ERGON_ON_SEGMENT)");
    default:
        if (!run_options[meaning].argument)
            return read_switch(value, element);
        return (element->kind == ELEMENT_LITERAL || value_expect_text(value, element, "one value")) &&
               value_append(value, element, "", element->text);
    }
}
