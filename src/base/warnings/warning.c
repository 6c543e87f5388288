#include "base/warnings/warning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"

/* It starts each mark, and a warning that has any. Twice, it stands for itself. */
#define ESCAPE '\x1e'

void (*warning_listener)(const char *warning);

struct writer {
    char *at;
    char *last; /* the place of the terminator, when it is full */
};

static void put(struct writer *out, char byte)
{
    if (out->at < out->last)
        *out->at++ = byte;
}

bool warning_has_marks(const char *warning)
{
    return warning[0] == ESCAPE;
}

/* Each of these returns the last byte of the row that it has used. */

static const char *put_mark(struct writer *out, char mark, const char *name)
{
    put(out, ESCAPE);
    put(out, mark);
    for (; *name != ':'; name++)
        put(out, mark == MARK_CODE || mark == MARK_CONTEXT ? warning_code_letter(*name) : *name);
    put(out, ':');
    return name;
}

static const char *put_field(struct writer *out, const char *name)
{
    const char *value = strchr(name, ':') + 1;
    bool is_number = value[0] == '%' && value[strspn(value, "%.0123456789lzduf")] == '}';
    return put_mark(out, is_number ? MARK_NUMBER : MARK_TEXT, name);
}

/* Within a field, text is a user's, whatever it starts with. */
static const char *put_argument(struct writer *out, const char *percent, va_list *arguments, bool in_field)
{
    const char *type = percent + 1 + strspn(percent + 1, ".0123456789lz");
    char format[16];
    char number[64];
    const char *text = number;
    size_t most = SIZE_MAX;
    snprintf(format, sizeof format, "%.*s", (int)(type + 1 - percent), percent);
    if (*type == 's') {
        text = va_arg(*arguments, const char *);
        text = text ? text : "";
        most = percent[1] == '.' ? strtoul(percent + 2, NULL, 10) : most;
    } else if (*type == '%') {
        text = "%";
    } else if (*type == 'f') { /* NOLINT(bugprone-branch-clone): the types differ */
        snprintf(number, sizeof number, format, va_arg(*arguments, double));
    } else if (type[-1] == 'l' || type[-1] == 'z') {
        snprintf(number, sizeof number, format, va_arg(*arguments, unsigned long));
    } else {
        snprintf(number, sizeof number, format, va_arg(*arguments, unsigned));
    }
    bool keeps_marks = !in_field && warning_has_marks(text);
    for (size_t i = 0; i < most && text[i]; i++) {
        if (text[i] == ESCAPE && !keeps_marks)
            put(out, ESCAPE);
        put(out, text[i]);
    }
    return type;
}

void warning_vformat(char *out, size_t size, const char *row, va_list arguments)
{
    if (row[0] != MARK_CODE && row[0] != MARK_CONTEXT) {
        vsnprintf(out, size, row, arguments);
        return;
    }
    struct writer writer = {out, out + size - 1};
    va_list rest;
    va_copy(rest, arguments);
    int open_fields = 0;
    for (row = put_mark(&writer, row[0], row + 1) + 1; *row; row++) {
        open_fields += (*row == '{') - (*row == '}');
        if (*row == '}')
            put(&writer, ESCAPE);
        if (*row == '{')
            row = put_field(&writer, row + 1);
        else if (*row == '%')
            row = put_argument(&writer, row, &rest, open_fields > 0);
        else
            put(&writer, *row);
    }
    *writer.at = '\0';
    va_end(rest);
}

void warning_format(char *out, size_t size, const char *row, ...)
{
    FORMAT_VARARGS(warning_vformat, out, size, row);
}

char *warning_of(char out[WARNING_SIZE], const char *row)
{
    warning_format(out, WARNING_SIZE, row, NULL);
    return out;
}

/* Returns what follows the mark at `escape`. It may be of a kind that is not known here, or cut off. */
static const char *skip_mark(const char *escape)
{
    if (escape[1] == ESCAPE || escape[1] == MARK_END)
        return escape + 2;
    const char *colon = strchrnul(escape, ':');
    return *colon ? colon + 1 : colon;
}

bool warning_next_part(const char *warning, struct warning_part *part)
{
    const char *at = part->rest ? part->rest : warning;
    while (warning_has_marks(warning) && (at = strchr(at, ESCAPE))) {
        part->mark = (unsigned char)at[1];
        part->start = at;
        part->rest = skip_mark(at);
        if (at[1] && strchr("[({#", at[1]) && part->rest[-1] == ':') {
            text_copy(part->name, min_u64(sizeof part->name, (size_t)(part->rest - at) - 2), at + 2);
            return true;
        }
        at = part->rest;
    }
    return false;
}

/* Stops where `open_fields` have ended. */
static char *copy_words(char *out, size_t size, const char *at, size_t open_fields)
{
    struct writer writer = {out, out + size - 1};
    while (*at && open_fields) {
        char byte = at[0];
        char mark = at[1];
        at = byte == ESCAPE ? skip_mark(at) : at + 1;
        if (byte != ESCAPE || mark == ESCAPE)
            put(&writer, byte);
        else
            open_fields += (size_t)((mark == MARK_TEXT || mark == MARK_NUMBER) - (mark == MARK_END));
    }
    *writer.at = '\0';
    return out;
}

char *warning_text(char *out, size_t size, const char *warning)
{
    if (warning_has_marks(warning))
        return copy_words(out, size, warning, SIZE_MAX / 2);
    if (out != warning)
        text_copy(out, size, warning);
    return out;
}

char *warning_part_text(char *out, size_t size, const struct warning_part *part)
{
    return copy_words(out, size, part->rest, 1);
}

char *warning_field(char *out, size_t size, const char *warning, const char *name)
{
    for (struct warning_part part = {0}; warning_next_part(warning, &part);)
        if ((part.mark == MARK_TEXT || part.mark == MARK_NUMBER) && strcmp(part.name, name) == 0)
            return warning_part_text(out, size, &part);
    out[0] = '\0';
    return out;
}

bool warning_is(const char *warning, const char *row)
{
    for (struct warning_part part = {0}; warning_next_part(warning, &part);) {
        size_t same = 0;
        while (part.name[same] && part.name[same] == warning_code_letter(row[1 + same]))
            same++;
        if ((char)part.mark == row[0] && !part.name[same] && row[1 + same] == ':')
            return true;
    }
    return false;
}

void warning_log(const char *warning)
{
    char text[WARNING_SIZE];
    if (warning_listener)
        warning_listener(warning);
    else
        log_message("%s", warning_text(text, sizeof text, warning));
}

void warning_print(const char *row, ...)
{
    char warning[WARNING_SIZE];
    FORMAT_VARARGS(warning_vformat, warning, sizeof warning, row);
    warning_log(warning);
}
