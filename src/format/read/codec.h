/* Writes or reads a structure with one description of it, so that the two cannot disagree. Not for libergon.
 */
#ifndef ERGON_FORMAT_READ_CODEC_H
#define ERGON_FORMAT_READ_CODEC_H

#include "base/containers/heap.h"
#include "base/containers/map.h"
#include "format/record/wire.h"

typedef VECTOR(uint8_t) byte_string;

void bytes_add(byte_string *to, const void *data, size_t size);

static inline struct wire_reader bytes_reader(const byte_string *from)
{
    static const uint8_t nothing[1];
    const uint8_t *start = from->items ? from->items : nothing;
    return (struct wire_reader){.next = start, .end = start + from->count};
}

/* It writes if it has `out`, and otherwise reads into structures that start as zero. */
struct codec {
    byte_string *out;
    struct wire_reader in;
};

static inline uint64_t codec_number(struct codec *codec, uint64_t value)
{
    if (!codec->out)
        return wire_get(&codec->in);
    byte_string *out = codec->out;
    if (out->count + WIRE_VARINT_MAX > out->capacity)
        VECTOR_RESERVE(out, out->count + WIRE_VARINT_MAX);
    out->count = (size_t)(wire_put(out->items + out->count, value) - out->items);
    return value;
}

/* What is read must be below `bound`; otherwise it fails and gives 0. */
static inline uint64_t codec_below(struct codec *codec, uint64_t value, uint64_t bound)
{
    value = codec_number(codec, value);
    codec->in.failed |= value >= bound;
    return value < bound ? value : 0;
}

/* Each item takes a byte at least, which bounds what a false count can allocate. */
static inline size_t codec_count(struct codec *codec, size_t count)
{
    return codec_below(codec, count, codec->out ? SIZE_MAX : (size_t)(codec->in.end - codec->in.next));
}

/* Whether to code trailing fields, which older files lack. */
static inline bool codec_goes_on(const struct codec *codec)
{
    return codec->out || (!codec->in.failed && codec->in.next != codec->in.end);
}

#define CODE(codec, field) ((field) = (__typeof__(field))codec_number(codec, (uint64_t)(field)))
#define CODE_BELOW(codec, field, bound) ((field) = (__typeof__(field))codec_below(codec, field, bound))

/* As VECTOR_RESERVE(), with nothing to spare: a run can have very many small vectors. Returns the items. */
void *codec_reserve(void *items_address, size_t *capacity, size_t count, size_t size);

/* Codes a vector's count, and runs the next statement for each item. */
#define CODE_EACH(codec, item, vector)                                                                       \
    for (__typeof__(*(vector)->items) *(item) =                                                              \
             ((vector)->count = codec_count(codec, (vector)->count),                                         \
             codec_reserve(&(vector)->items, &(vector)->capacity, (vector)->count, sizeof *(item)));         \
         (item) && (item) != (vector)->items + (vector)->count; (item)++)

void code_real(struct codec *codec, double *value);

/* What is read is a copy, for free(). NULL is written as empty. */
void code_text(struct codec *codec, char **text);

void code_strings(struct codec *codec, struct string_set *set);
void code_bytes(struct codec *codec, byte_string *data);

/* Each codes one field of `count` structures, as a mask for each 64 of them. Of the numbers, most are 0. */
void code_flags(struct codec *codec, bool *first, uint32_t count, size_t stride);
void code_sparse_fields(struct codec *codec, uint64_t *first, uint32_t count, size_t stride);

#define CODE_FLAGS(codec, array, field, count) code_flags(codec, &(array)->field, count, sizeof *(array))
#define CODE_SPARSE(codec, array, field, count)                                                              \
    code_sparse_fields(codec, &(array)->field, count, sizeof *(array))

static inline void code_sparse(struct codec *codec, uint64_t *values, uint32_t count)
{
    code_sparse_fields(codec, values, count, sizeof *values);
}

#endif
