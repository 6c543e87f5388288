#include "events/groups/split.h"

#include <string.h>

#include "events/names/parse.h"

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
    for (size_t i = 0; i < length; i++) {
        if (!strchr(SHELL_SAFE, entry[i]))
            put(writer, "\\", 1);
        put(writer, &entry[i], 1);
    }
}

/* The first part also has the events that compete for nothing. */
static bool is_in_part(const struct packing *parts, uint32_t part, uint32_t index)
{
    bool is_packed = false;
    for (uint32_t i = 0; i < parts->count; i++)
        is_packed |= event_set_has(&parts->groups[i], index);
    return is_packed ? event_set_has(&parts->groups[part], index) : part == 0;
}

static void put_part(struct writer *writer, const struct event_list *list, const char *written,
                     const struct packing *parts, uint32_t part)
{
    const char *separator = writer->length ? " -g " : "-g ";
    for (struct entries entries = {.next = written, .end = strchr(written, '\0')}; entries_next(&entries);) {
        uint32_t index = event_entry_find(list, &entries);
        if (index == list->count || !is_in_part(parts, part, index))
            continue;
        put(writer, separator, strlen(separator));
        put(writer, "\\{", entries.modifiers[0] ? 2 : 0);
        put_entry(writer, entries.text, entries.length);
        put(writer, "\\}:", entries.modifiers[0] ? 3 : 0);
        put(writer, entries.modifiers, strlen(entries.modifiers));
        separator = ",";
    }
}

bool split_describe(char *out, size_t size, const struct event_list *list, const char *written,
                    const struct packing *parts)
{
    struct writer writer = {.out = out, .size = size};
    out[0] = '\0';
    for (uint32_t i = 0; i < parts->count; i++)
        put_part(&writer, list, written, parts, i);
    return writer.length < size;
}
