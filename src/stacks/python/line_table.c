#include "stacks/python/line_table.h"

/* Bits 3 to 6 of an entry's first byte. The kinds below these stay on the same line. */
enum {
    ENTRY_ONE_LINE = 10,
    ENTRY_NO_COLUMNS = 13,
    ENTRY_NO_LOCATION = 15,
};

#define ENTRY_START 0x80
#define NO_LINE_3_10 (-128)

static void add(line_ranges *ranges, uint32_t size, uint32_t line)
{
    struct line_range *last = &ranges->items[ranges->count - 1];
    uint32_t end = last->end + size;
    if (!size)
        return;
    if (!line || line == last->line)
        last->end = end;
    else
        *VECTOR_PUSH(ranges) = (struct line_range){.end = end, .line = line};
}

static uint32_t signed_varint(const uint8_t *at, const uint8_t *end)
{
    uint32_t value = 0;
    for (int shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

void line_table_decode(line_ranges *ranges, uint32_t minor, uint32_t first_line, const uint8_t *table,
                       size_t size)
{
    uint32_t line = first_line;
    *VECTOR_PUSH(ranges) = (struct line_range){.line = line};
    if (minor == 10) {
        for (size_t i = 0; i + 1 < size; i += 2) {
            int step = table[i + 1] < 128 ? table[i + 1] : table[i + 1] - 256;
            line += step == NO_LINE_3_10 ? 0 : (uint32_t)step;
            add(ranges, table[i], step == NO_LINE_3_10 ? 0 : line);
        }
        return;
    }
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & ENTRY_START))
            continue;
        uint32_t kind = table[i] >> 3 & 15;
        if (kind >= ENTRY_ONE_LINE && kind < ENTRY_NO_COLUMNS)
            line += kind - ENTRY_ONE_LINE;
        else if (kind >= ENTRY_NO_COLUMNS && kind < ENTRY_NO_LOCATION)
            line += signed_varint(table + i + 1, table + size);
        add(ranges, 2 * ((table[i] & 7) + 1), kind == ENTRY_NO_LOCATION ? 0 : line);
    }
}

struct line_range *line_table_find(const line_ranges *ranges, uint32_t offset)
{
    size_t low = PARTITION_POINT(i, ranges->count - 1, ranges->items[i].end <= offset);
    return &ranges->items[low];
}
