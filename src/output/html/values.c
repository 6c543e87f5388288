/* Values for the page, and keeping them within a size. */
#include <stdlib.h>

#include "output/html/parts.h"

#define TEXT_HEAD_BYTES 800
#define TEXT_TAIL_BYTES 200
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(7))

struct sink {
    struct bulk_writer *writer; /* NULL to measure only */
    size_t bytes;
};

/* In JSON, a < can stand only within a string. */
static int put_escaped(const char *text, size_t length, void *context)
{
    static const char escape[] = "\\u003c";
    struct sink *sink = context;
    for (const char *next = text; next < text + length; next++) {
        size_t size = *next == '<' ? strlen(escape) : 1;
        sink->bytes += size;
        if (sink->writer)
            bulk_write(sink->writer, *next == '<' ? escape : next, size);
    }
    return 0;
}

void html_dump(struct bulk_writer *writer, const json_t *value)
{
    json_dump_callback(value, put_escaped, &(struct sink){writer, 0}, DUMP_FLAGS);
}

json_t *html_fit(json_t *(*build)(const void *context, size_t count), const void *context, size_t most,
                 size_t bytes)
{
    for (size_t count = most;;) {
        json_t *value = heap_checked(build(context, count));
        struct sink sink = {0};
        json_dump_callback(value, put_escaped, &sink, DUMP_FLAGS);
        if (sink.bytes <= bytes || !count)
            return value;
        json_decref(value);
        count = (size_t)(0.95 * (double)count * (double)bytes / (double)sink.bytes);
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
