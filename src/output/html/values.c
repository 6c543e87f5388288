/* Values for the page, and keeping them within a size. */
#include <stdlib.h>

#include "output/html/parts.h"

#define TEXT_HEAD_BYTES 800
#define TEXT_TAIL_BYTES 200
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(7))

void html_dump(struct bulk_writer *writer, const json_t *value)
{
    AUTO_FREE char *text = json_for_script(value, DUMP_FLAGS);
    bulk_write(writer, text, strlen(text));
}

size_t html_size(const json_t *value)
{
    AUTO_FREE char *text = json_for_script(value, DUMP_FLAGS);
    return strlen(text);
}

json_t *html_fit(json_t *(*build)(const void *context, size_t count), const void *context, size_t most,
                 size_t bytes)
{
    for (size_t count = most;;) {
        json_t *value = heap_checked(build(context, count));
        size_t size = html_size(value);
        if (size <= bytes || !count)
            return value;
        json_decref(value);
        count = (size_t)(0.95 * (double)count * (double)bytes / (double)size);
    }
}

static const char *start_of_character(const char *byte)
{
    while (((unsigned char)*byte & 0xc0) == 0x80)
        byte--;
    return byte;
}

json_t *html_text(const char *text)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_TERMINAL);
    size_t length = strlen(safe);
    return length <= TEXT_HEAD_BYTES + TEXT_TAIL_BYTES
               ? json_string(safe)
               : json_sprintf("%.*s\u2026%s", (int)(start_of_character(safe + TEXT_HEAD_BYTES) - safe), safe,
                              start_of_character(safe + length - TEXT_TAIL_BYTES));
}

json_t *html_row_name(const struct result *result, uint32_t row)
{
    AUTO_FREE char *name = result_name(result, row, false);
    return html_text(name);
}

uint32_t html_names_add(struct html_names *names, const char *name, const char *within)
{
    AUTO_FREE char *key =
        heap_format("%zu %s%s%s", strlen(name), name, within ? " " : "", within ? within : "");
    uint32_t number = string_set_add(&names->keys, key);
    names->list = names->list ? names->list : json_array();
    if (number == json_array_size(names->list))
        json_array_append_new(names->list,
                              json_pack("[o o*]", html_text(name), within ? html_text(within) : NULL));
    return number;
}

uint32_t html_names_add_row(struct html_names *names, const struct result *result, uint32_t row)
{
    AUTO_FREE char *name = result_name(result, row, false);
    return html_names_add(names, name, result->steps.items[result->rows.items[row].step].within);
}

json_t *html_names_finish(struct html_names *names)
{
    string_set_free(&names->keys);
    return names->list ? names->list : json_array();
}

static int compare_scores(const void *left, const void *right, void *context)
{
    const double *scores = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return scores[a] != scores[b] ? (scores[a] < scores[b]) - (scores[a] > scores[b]) : (a > b) - (a < b);
}

row_list html_order(const double *scores, size_t count)
{
    row_list order = {0};
    VECTOR_RESERVE(&order, count + 1);
    for (uint32_t index = 0; index < count; index++)
        if (scores[index] >= 0)
            order.items[order.count++] = index;
    qsort_r(order.items, order.count, sizeof *order.items, compare_scores, (void *)scores);
    return order;
}
