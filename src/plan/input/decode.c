#include "plan/input/decode.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

#define SIZE_MAX_MIB 16
#define SIZE_MAX_BYTES ((size_t)SIZE_MAX_MIB << 20)

#define END_OF_FILE_MARK 0x1a
#define NO_BREAK_SPACE 0xa0
#define RESERVED 0xfdd0
#define BYTE_ORDER_MARK 0xfeff
#define INVALID 0xfffd

struct bytes {
    const uint8_t *next;
    const uint8_t *end; /* a zero follows */
    enum {
        UTF8,
        UTF16_LITTLE,
        UTF16_BIG
    } encoding;
};

/* A pipe has no size to ask for, so this reads until it has more than is allowed. */
static uint8_t *read_bytes(const struct document *document, size_t *size)
{
    uint8_t *data = NULL;
    size_t capacity = 0;
    FILE *file = fopen(document->path, "re");
    *size = 0;
    while (file && !feof(file) && !ferror(file) && *size <= SIZE_MAX_BYTES) {
        data = heap_grow(data, &capacity, *size + BUFSIZ + 1, 1);
        *size += fread(data + *size, 1, BUFSIZ, file);
    }
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (!error && *size <= SIZE_MAX_BYTES)
        return data;
    if (error)
        document_fail(document, 0, "cannot read this input file: %s", file_error_text(error));
    else
        document_fail(document, 0, "an input file may not be larger than %d MiB", SIZE_MAX_MIB);
    free(data);
    return NULL;
}

/* Every format begins with an ASCII character, so without a mark the zero half of it tells the order. */
static struct bytes detect_encoding(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, data + size, UTF8};
    if (size >= 2 && (!data[1] || (data[0] == 0xff && data[1] == 0xfe)))
        bytes.encoding = UTF16_LITTLE;
    else if (size >= 2 && (!data[0] || (data[0] == 0xfe && data[1] == 0xff)))
        bytes.encoding = UTF16_BIG;
    return bytes;
}

static uint32_t peek_utf16(const struct bytes *bytes)
{
    if (bytes->end - bytes->next < 2)
        return INVALID;
    bool big = bytes->encoding == UTF16_BIG;
    return (uint32_t)bytes->next[!big] << 8 | bytes->next[big];
}

static uint32_t take_utf16(struct bytes *bytes)
{
    uint32_t high = peek_utf16(bytes);
    bytes->next += min_u64(2, (size_t)(bytes->end - bytes->next));
    if (high < 0xd800 || high > 0xdfff)
        return high;
    uint32_t low = peek_utf16(bytes);
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return INVALID;
    bytes->next += 2;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static uint32_t take_utf8(struct bytes *bytes)
{
    if (*bytes->next < 0x80)
        return *bytes->next++;
    uint32_t character = 0;
    size_t length = text_decode((const char *)bytes->next, &character);
    bytes->next += length ? length : 1;
    return length ? character : INVALID;
}

static uint32_t clean(uint32_t character)
{
    if (character == '\r')
        return '\n';
    /* Text pasted from a web page is indented with these. */
    if (character == NO_BREAK_SPACE || character == '\f')
        return ' ';
    bool unprintable = (character >= 0x7f && character < 0xa0) || character == 0xfffe || character == 0xffff;
    return unprintable || character == RESERVED ? INVALID : character;
}

static bool convert(const struct document *document, struct bytes bytes, char *out)
{
    unsigned line = 1;
    for (uint32_t character = 0; bytes.next < bytes.end;) {
        bool after_return = character == '\r';
        character = bytes.encoding == UTF8 ? take_utf8(&bytes) : take_utf16(&bytes);
        if (character == BYTE_ORDER_MARK || (character == '\n' && after_return) ||
            (character == END_OF_FILE_MARK && bytes.next == bytes.end))
            continue;
        uint32_t cleaned = clean(character);
        if (cleaned < ' ' && cleaned != '\n' && cleaned != '\t')
            return document_fail(document, line,
                                 "control character 0x%02x: this is not text in UTF-8 or UTF-16", cleaned);
        line += cleaned == '\n';
        out += text_encode(out, cleaned);
    }
    return true;
}

char *decode_file(const struct document *document)
{
    size_t size;
    uint8_t *data = read_bytes(document, &size);
    if (!data)
        return NULL;
    char *text = heap_zeroed(size + 1, strlen(DECODE_INVALID));
    bool converted = convert(document, detect_encoding(data, size), text);
    free(data);
    if (converted)
        return text;
    free(text);
    return NULL;
}
