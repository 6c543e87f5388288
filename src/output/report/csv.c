/* RFC 4180. */
#include <ctype.h>

#include "output/report/long_form.h"
#include "output/report/output.h"

char *csv_cell(const char *text, bool always_quoted)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_CELL);
    bool quoted = always_quoted || strpbrk(safe, ",\"\r\n");
    char *cell = heap_zeroed(strlen(safe) + 2, 2);
    char *out = stpcpy(cell, quoted ? "\"" : "");
    /* A spreadsheet would run a formula, quoted or not. */
    char first = safe[strspn(safe, "'")];
    if (first && strchr("=+-@\t\r", first))
        *out++ = '\'';
    for (const char *rest = safe; *rest; *out++ = '"', *out++ = *rest++) {
        size_t length = (size_t)(strchrnul(rest, '"') - rest);
        out = mempcpy(out, rest, length);
        if (!*(rest += length))
            break;
    }
    *out = quoted ? '"' : '\0';
    return cell;
}

static void write_text(FILE *stream, const char *text)
{
    if (text_is_plain(text, ',') && (isalnum((unsigned char)text[0]) || text[0] == '[')) {
        put_name(stream, text);
        return;
    }
    AUTO_FREE char *cell = csv_cell(text, false);
    fputs(cell, stream);
}

void csv_write_record(void *stream, const struct field *fields, size_t count)
{
    char number[NUMBER_SIZE];
    for (size_t i = 0; i < count; i++) {
        if (fields[i].type == FIELD_TEXT)
            write_text(stream, fields[i].text);
        else if (fields[i].type == FIELD_NUMBER)
            put_short(stream, number_text(number, fields[i].number, fields[i].decimals));
        else if (fields[i].type == FIELD_DIGITS)
            put_short(stream, fields[i].text);
        if (i + 1 < count)
            putc_unlocked(',', stream);
    }
    put_short(stream, "\r\n");
}

void csv_write_header(FILE *stream, struct field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fields[i] = (struct field){.type = FIELD_TEXT, .text = fields[i].name};
    csv_write_record(stream, fields, count);
}

void csv_write(FILE *stream, const struct result *result)
{
    struct field fields[LONG_FORM_FIELDS_MAX];
    csv_write_header(stream, fields, long_form_header(result, fields));
    long_form_each(result, csv_write_record, stream);
}
