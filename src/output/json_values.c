#include "output/json_values.h"

#include <math.h>

#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/read/codec.h"

/* For plain text, as older releases stored. */
#define NO_CODE "uncoded"

/* It bounds the time that a damaged warning takes. */
#define PARTS_MAX 128

json_t *text_value(const char *text)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_UTF8);
    return json_string(safe);
}

json_t *text_array(char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, text_value(texts[i]));
    return array;
}

json_t *warning_text_value(const char *warning)
{
    AUTO_FREE char *words = warning_words(warning);
    return text_value(words);
}

json_t *warning_value(const char *warning)
{
    json_t *codes = json_array();
    json_t *fields = json_object();
    struct warning_part part = {0};
    for (int i = 0; i < PARTS_MAX && warning_next_part(warning, &part); i++) {
        char text[WARNING_SIZE];
        if (part.mark == MARK_CODE) {
            json_array_append_new(codes, text_value(part.name));
        } else if (part.mark != MARK_CONTEXT && !json_object_get(fields, part.name)) {
            warning_part_text(text, sizeof text, &part);
            json_t *number = part.mark == MARK_NUMBER ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
            json_object_set_new(fields, part.name,
                                json_is_number(number) ? json_incref(number) : text_value(text));
            json_decref(number);
        }
    }
    json_t *code = json_array_size(codes) ? json_incref(json_array_get(codes, 0)) : json_string(NO_CODE);
    json_array_remove(codes, 0);
    return json_pack("{s:o, s:o, s:o, s:o, s:b}", "code", code, "text", warning_text_value(warning), "fields",
                     fields, "causes", codes, "incomplete", warning_is(warning, WARN_INCOMPLETE));
}

void json_write_warnings(FILE *stream, const struct string_set *warnings)
{
    json_t *texts = json_array();
    json_t *diagnostics = json_array();
    VECTOR_EACH(warning, &warnings->strings) {
        json_array_append_new(texts, warning_text_value(*warning));
        json_array_append_new(diagnostics, warning_value(*warning));
    }
    json_write_value(stream, ",\n \"warnings\": ", texts);
    json_write_value(stream, ",\n \"diagnostics\": ", diagnostics);
}

static int add_for_script(const char *text, size_t length, void *bytes)
{
    for (const char *next; (next = memchr(text, '<', length)); text = next + 1) {
        bytes_add(bytes, text, (size_t)(next - text));
        bytes_add(bytes, "\\u003c", strlen("\\u003c"));
        length -= (size_t)(next + 1 - text);
    }
    bytes_add(bytes, text, length);
    return 0;
}

char *json_for_script(const json_t *value, size_t flags)
{
    byte_string bytes = {0};
    json_dump_callback(value, add_for_script, &bytes, flags);
    *VECTOR_PUSH(&bytes) = '\0';
    return (char *)bytes.items;
}

json_t *number_value(bool known, uint64_t number)
{
    return known ? json_integer((json_int_t)min_u64(number, INT64_MAX)) : json_null();
}

json_t *real_value(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void json_write_value(FILE *stream, const char *before, json_t *value)
{
    AUTO_FREE char *text = json_dumps(value, JSON_REAL_PRECISION(13) | JSON_ENCODE_ANY);
    fprintf(stream, "%s%s", before, text ? text : "null");
    json_decref(value);
}
