#include "format/read/codec.h"

void bytes_add(byte_string *to, const void *data, size_t size)
{
    VECTOR_RESERVE(to, to->count + size);
    if (size)
        memcpy(to->items + to->count, data, size);
    to->count += size;
}

void *codec_reserve(void *items_address, size_t *capacity, size_t count, size_t size)
{
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    if (count > *capacity) {
        items = items ? heap_grow(items, capacity, count, size) : heap_zeroed(*capacity = count, size);
        memcpy(items_address, &items, sizeof items);
    }
    return items;
}

/* With its bytes reversed, a round number is short. */
void code_real(struct codec *codec, double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = __builtin_bswap64(codec_number(codec, __builtin_bswap64(bits)));
    memcpy(value, &bits, sizeof bits);
}

void code_text(struct codec *codec, char **text)
{
    if (codec->out)
        bytes_add(codec->out, *text ? *text : "", (*text ? strlen(*text) : 0) + 1);
    else
        *text = heap_copy(wire_get_string(&codec->in), SIZE_MAX);
}

void code_strings(struct codec *codec, struct string_set *set)
{
    size_t count = codec_count(codec, set->strings.count);
    for (size_t i = 0; i < count; i++) {
        if (codec->out)
            code_text(codec, &set->strings.items[i]);
        else if (string_set_add(set, wire_get_string(&codec->in)) != i)
            codec->in.failed = true;
    }
}

void code_bytes(struct codec *codec, byte_string *data)
{
    size_t size = codec_count(codec, data->count);
    if (codec->out) {
        bytes_add(codec->out, data->items, size);
    } else if (size <= (size_t)(codec->in.end - codec->in.next)) {
        bytes_add(data, codec->in.next, size);
        codec->in.next += size;
    } else {
        codec->in.failed = true;
    }
}

#define FIELD(first, index, stride) (*(__typeof__(first))((char *)(first) + (index) * (stride)))

void code_flags(struct codec *codec, bool *first, uint32_t count, size_t stride)
{
    for (uint32_t start = 0; !start || start < count; start += 64) {
        uint32_t end = (uint32_t)min_u64(count, start + 64);
        uint64_t mask = 0;
        for (uint32_t i = start; i < end; i++)
            mask |= (uint64_t)FIELD(first, i, stride) << i % 64;
        CODE(codec, mask);
        for (uint32_t i = start; i < end; i++)
            FIELD(first, i, stride) = mask >> i % 64 & 1;
    }
}

void code_sparse_fields(struct codec *codec, uint64_t *first, uint32_t count, size_t stride)
{
    for (uint32_t start = 0; !start || start < count; start += 64) {
        uint32_t end = (uint32_t)min_u64(count, start + 64);
        uint64_t present = 0;
        for (uint32_t i = start; i < end; i++)
            present |= (uint64_t)(FIELD(first, i, stride) != 0) << i % 64;
        CODE(codec, present);
        for (uint32_t i = start; i < end; i++)
            if (present >> i % 64 & 1)
                CODE(codec, FIELD(first, i, stride));
    }
}
