/* RFC 4180. */
#include <ctype.h>
#include <stdlib.h>

#include "output/report/long_form.h"
#include "output/report/output.h"

bool csv_is_formula(const char *text)
{
    char first = text[strspn(text, "'")];
    return first && strchr("=+-@\t\r", first);
}

static void write_text(FILE *stream, const char *text)
{
    if (text_is_plain(text, ',') && (isalnum((unsigned char)text[0]) || text[0] == '[')) {
        put_short(stream, text);
        return;
    }
    char *safe = heap_escape(text, TEXT_CELL);
    bool quoted = safe[strcspn(safe, ",\"\r\n")] != '\0';
    if (quoted)
        putc('"', stream);
    if (csv_is_formula(safe))
        putc('\'', stream);
    for (const char *c = safe; *c; c++) {
        if (*c == '"')
            putc('"', stream);
        putc(*c, stream);
    }
    if (quoted)
        putc('"', stream);
    free(safe);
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
