#include "plan/input/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text/boolean.h"
#include "base/text/text_file.h"
#include "base/warnings/codes.h"
#include "plan/input/keys.h"

#define VALUE_SIZE_MAX (256 << 10)
#define EXACT_IN_A_DOUBLE 0x1p53

bool value_fail(const struct value *value, const struct element *element, const char *format, ...)
{
    char message[1280];
    FORMAT_VARARGS(vsnprintf, message, sizeof message, format);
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
    separator = value->text ? separator : "";
    value->text = heap_checked(realloc(value->text, value->length + strlen(separator) + strlen(more) + 1));
    value->length = (size_t)(stpcpy(stpcpy(value->text + value->length, separator), more) - value->text);
    return value->length <= VALUE_SIZE_MAX ||
           value_fail(value, element, "the value is longer than %d bytes", VALUE_SIZE_MAX);
}

/* For free(). */
static char *trimmed(const char *text)
{
    AUTO_FREE char *copy = heap_format("%s", text);
    return heap_format("%s", text_trim(copy));
}

/* Also takes 3.0 and 1e3, as other programs write them. Not 1.000, which in much of the world is 1000. */
static bool to_whole_number(const struct element *element, uint64_t *number)
{
    AUTO_FREE char *text = trimmed(element->text);
    if (text_to_u64(text, number))
        return true;
    char *end;
    double real = strtod(text, &end);
    const char *point = strchr(text, '.');
    bool is_ambiguous = element->kind == ELEMENT_TEXT && point && strcmp(point, ".000") == 0;
    if (!text[0] || text[strspn(text, "0123456789.eE+-")] || *end || is_ambiguous || real < 0 ||
        real >= EXACT_IN_A_DOUBLE)
        return false;
    *number = (uint64_t)real;
    return real == (double)*number;
}

static bool read_number(struct value *value, const struct element *element, const struct option_spec *option)
{
    uint64_t lowest = option->least;
    uint64_t highest = option_most(option);
    char text[80];
    uint64_t number;
    if (to_whole_number(element, &number) && number >= lowest && number <= highest) {
        snprintf(text, sizeof text, "%" PRIu64, number);
        return value_append(value, element, "", text);
    }
    snprintf(text, sizeof text, "a whole number from %" PRIu64 " to %" PRIu64, lowest, highest);
    return fail_expecting(value, element, text);
}

static bool read_switch(struct value *value, const struct element *element)
{
    AUTO_FREE char *text = trimmed(element->text);
    bool is_on = false;
    return boolean_parse(text, &is_on) ? value_append(value, element, "", is_on ? "1" : "0")
                                       : fail_expecting(value, element, "true or false");
}

static bool read_choice(struct value *value, const struct element *element, const struct option_spec *option)
{
    if (element->kind == ELEMENT_TEXT && !element->text[0])
        return true;
    AUTO_FREE char *text = trimmed(element->text);
    for (size_t i = 0; option_choice(option, i); i++)
        if (strcasecmp(option_choice(option, i), text) == 0)
            return value_append(value, element, ",", option_choice(option, i));
    char allowed[OPTION_CAUSE_SIZE];
    option_list_choices(option, false, allowed);
    return fail_expecting(value, element, allowed);
}

static bool append_scalar(struct value *value, const struct element *element, const char *wanted)
{
    return (element->kind == ELEMENT_LITERAL || value_expect_text(value, element, wanted)) &&
           value_append(value, element, ",", element->text);
}

/* Other programs write 1e+09, which a flag does not take. */
static bool read_quantity(struct value *value, const struct element *element)
{
    if (!append_scalar(value, element, "one value"))
        return false;
    char *end;
    double real = strtod(value->text, &end);
    if (!*end && strpbrk(value->text, "eE") && !strpbrk(value->text, "xX") && real > 0 && real < 0x1p63) {
        free(value->text);
        value->text = heap_format("%.*f", real == (double)(uint64_t)real ? 0 : 9, real);
    }
    return true;
}

static bool read_list(struct value *value, const struct element *element)
{
    for (size_t i = 0; i < value_item_count(element); i++)
        if (!append_scalar(value, value_item(element, i), "names, numbers or ranges"))
            return false;
    return true;
}

/* In single quotes or none, a doubled backslash stays doubled. */
static void notice_doubled_backslash(const struct value *value, const struct element *element)
{
    for (const char *at = element->text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (at[1] == '\\' && at[2] && strchr("bdswBDSW", at[2])) {
            warning_print(WARN_DOUBLED_BACKSLASH, value->document->path, element->line, value->key, at + 2,
                          at + 2);
            return;
        }
    }
}

static bool read_pattern(struct value *value, const struct element *element)
{
    if (!value_expect_text(value, element, "one pattern in quotes, such as '[gs]emm|conv'"))
        return false;
    if (strchr(element->text, '\b'))
        return value_fail(value, element, "the pattern holds a backspace; for a word boundary write \\b");
    if (value->input->prints_notices)
        notice_doubled_backslash(value, element);
    return value_append(value, element, "", element->text);
}

static bool check_ranges(const struct value *value, const struct element *element, const char *text)
{
    char error[512];
    struct range_list iterations = {0};
    return range_list_parse(&iterations, &ranges_of_calls, text, error, sizeof error) ||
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
    AUTO_FREE char *text =
        to_whole_number(element, &number) ? heap_format("%" PRIu64, number) : trimmed(element->text);
    return !text[0] || (check_ranges(value, element, text) && value_append(value, element, ",", text));
}

static bool read_path(struct value *value, const struct element *element, bool has_placeholders)
{
    char error[512];
    if (!value_expect_text(value, element, "a path in quotes"))
        return false;
    if (has_placeholders && !value->input->check_output(element->text, error, sizeof error))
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
            AUTO_FREE char *name = heap_copy(next, strcspn(next, " ,"));
            struct element word = {.kind = ELEMENT_TEXT, .line = item->line, .text = name};
            if (!read_choice(value, &word, &(struct option_spec){OPTION_CHOICES(formats)}))
                return false;
        }
    }
    return true;
}

static bool read_by_type(struct value *value, const struct element *element, const struct option_spec *option)
{
    switch (option->type) {
    case VALUE_SWITCH:
        return read_switch(value, element);
    case VALUE_NUMBER:
        return option->is_value_optional ? append_scalar(value, element, "one value")
                                         : read_number(value, element, option);
    case VALUE_DECIMAL:
    case VALUE_TIME:
    case VALUE_SIZE:
        return read_quantity(value, element);
    case VALUE_CHOICE:
        return read_choice(value, element, option);
    case VALUE_RANKS:
    case VALUE_LIST:
        return read_list(value, element);
    case VALUE_ITERATIONS:
        return append_ranges(value, element);
    case VALUE_PATTERN:
        return read_pattern(value, element);
    case VALUE_EVENTS:
        return value_read_events(value, element);
    case VALUE_FILE:
    case VALUE_DIRECTORY:
        return read_path(value, element, false);
    default:
        return append_scalar(value, element, "one value");
    }
}

static bool read_option(struct value *value, const struct element *element, const struct option_spec *option)
{
    static struct plan scratch;
    char error[OPTION_ERROR_SIZE];
    if (option->not_in_file)
        return value_fail(value, element, "%s", option->not_in_file);
    return read_by_type(value, element, option) &&
           (!value->text || !value->text[0] || option_set(option, value->text, &scratch, error) ||
            value_fail(value, element, "%s", error));
}

/* A few keys have forms of their own, from rocprofv3 and MMTk. */
bool value_read(struct value *value, int meaning, const struct element *element)
{
    if (meaning == OPTION_ID(hooks) && !value_item_count(element))
        return value_append(value, element, "", "none");
    switch (meaning) {
    case OPTION_ID(groups):
        return value_read_groups(value, element);
    case OPTION_ID(work_events):
    case OPTION_ID(phase_events):
        return value_read_targeted(value, element, meaning == OPTION_ID(phase_events));
    case OPTION_ID(output):
    case KEY_OUTPUT_FILE:
        return read_path(value, element, true);
    case KEY_OUTPUT_FORMAT:
        return read_formats(value, element);
    default:
        return read_option(value, element, &plan_options[meaning]);
    }
}
