#include "output/json_values.h"

#include <math.h>
#include <stdlib.h>

#include "base/containers/heap.h"

json_t *text_value(const char *text)
{
    char *safe = heap_escape(text, TEXT_UTF8);
    json_t *value = json_string(safe);
    free(safe);
    return value;
}

json_t *text_array(char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, text_value(texts[i]));
    return array;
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
    char *text = json_dumps(value, JSON_REAL_PRECISION(13) | JSON_ENCODE_ANY);
    fprintf(stream, "%s%s", before, text ? text : "null");
    free(text);
    json_decref(value);
}
