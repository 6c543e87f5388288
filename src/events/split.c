#include "events/split.h"

#include <string.h>

#include "events/spelling.h"

#define SHELL_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.,:/=+@"

struct writer {
    char *out;
    size_t size;
    size_t length; /* goes on past `size` */
};

static void put(struct writer *writer, const char *text, size_t length)
{
    if (writer->length + length < writer->size) {
        memcpy(writer->out + writer->length, text, length);
        writer->out[writer->length + length] = '\0';
    }
    writer->length += length;
}

static void put_entry(struct writer *writer, const char *entry, size_t length)
{
    while (strchr(SPELLING_SPACE, entry[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++) {
        if (!strchr(SHELL_SAFE, entry[i]))
            put(writer, "\\", 1);
        put(writer, &entry[i], 1);
    }
}

static void put_part(struct writer *writer, const struct event_list *list, const char *written,
                     event_set part)
{
    const char *separator = writer->length ? " -g " : "-g ";
    while (*written) {
        written += strspn(written, SPELLING_SPACE);
        size_t length = event_entry_length(written);
        if (event_entry_find(list, written, length) & part) {
            put(writer, separator, strlen(separator));
            put_entry(writer, written, length);
            separator = ",";
        }
        written += length + (written[length] == ',');
    }
}

bool split_describe(char *out, size_t size, const struct event_list *list, const char *written,
                    const struct packing *parts)
{
    event_set others = ~(event_set)0;
    for (uint32_t i = 0; i < parts->count; i++)
        others &= ~parts->groups[i];
    struct writer writer = {.out = out, .size = size};
    out[0] = '\0';
    for (uint32_t i = 0; i < parts->count; i++)
        put_part(&writer, list, written, parts->groups[i] | (i ? 0 : others));
    return writer.length < size;
}
