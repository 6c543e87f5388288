#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CHUNK_SIZE 128

static const char hex_digits[] = "0123456789abcdef";

size_t text_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest[length] || value > 0x10ffff || surrogate)
        return 0;
    *code_point = value;
    return length;
}

size_t text_encode(char *out, uint32_t code_point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point <= 0xdfff))
        code_point = 0xfffd;
    size_t more = (code_point > 0x7f) + (code_point > 0x7ff) + (code_point > 0xffff);
    for (size_t i = more; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(leads[more] | code_point);
    return more + 1;
}

static bool medium_takes(enum text_medium medium, uint32_t code_point)
{
    if (medium == TEXT_UTF8)
        return true;
    if (code_point == '\t' || code_point == '\n' || code_point == '\r')
        return medium == TEXT_CELL;
    /* These would turn the rest of the line round. */
    if ((code_point >= 0x202a && code_point <= 0x202e) || (code_point >= 0x2066 && code_point <= 0x2069))
        return medium == TEXT_CELL;
    return code_point >= 0x20 && (code_point < 0x7f || code_point > 0x9f);
}

static bool is_printable(char byte)
{
    return (unsigned char)(byte - ' ') <= '~' - ' ';
}

/* The compiler makes SIMD of the loop. */
static bool is_printable_chunk(const char *text)
{
    if (strnlen(text, CHUNK_SIZE) < CHUNK_SIZE)
        return false;
    unsigned char others = 0;
    for (size_t i = 0; i < CHUNK_SIZE; i++)
        others |= !is_printable(text[i]);
    return !others;
}

size_t text_printable_length(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && is_printable(text[length]))
        if (++length == CHUNK_SIZE)
            while (most - length >= CHUNK_SIZE && is_printable_chunk(text + length))
                length += CHUNK_SIZE;
    return length;
}

size_t text_escape(char *out, size_t size, const char *text, enum text_medium medium)
{
    size_t used = 0;
    while (*text) {
        uint32_t code_point = 0;
        size_t length = text_printable_length(text, size - used - 1);
        bool keep = length || ((length = text_decode(text, &code_point)) && medium_takes(medium, code_point));
        if (used + (keep ? length : TEXT_ESCAPE_GROWTH) >= size)
            break;
        if (keep) {
            memcpy(out + used, text, length);
            used += length;
            text += length;
            continue;
        }
        unsigned char byte = (unsigned char)*text++;
        out[used++] = '\\';
        out[used++] = 'x';
        out[used++] = hex_digits[byte >> 4];
        out[used++] = hex_digits[byte & 15];
    }
    out[used] = '\0';
    return used;
}

bool text_is_plain(const char *text, char special)
{
    const char *at = text;
    for (; is_printable(*at) && *at != '"' && *at != special; at++)
        if (UNLIKELY(at - text == CHUNK_SIZE))
            return !at[text_printable_length(at, SIZE_MAX)] && !strchr(at, '"') && !strchr(at, special);
    return !*at;
}

bool text_copy(char *out, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(out, text, length);
    out[length] = '\0';
    return text[length] == '\0';
}

bool text_append(char *out, size_t size, const char *separator, const char *format, ...)
{
    size_t length = strlen(out);
    text_copy(out + length, size - length, length ? separator : "");
    length = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    length += (size_t)vsnprintf(out + length, size - length, format, arguments);
    va_end(arguments);
    return length < size;
}

bool text_fail(char *error, size_t size, const char *format, ...)
{
    FORMAT_VARARGS(vsnprintf, error, size, format);
    return false;
}

char *text_trim(char *text)
{
    text += strspn(text, " \t\r\n");
    for (size_t length = strlen(text); length && strchr(" \t\r\n", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

bool text_is_among(const char *text, const char *const *words)
{
    while (*words && strcmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_to_u64(const char *text, uint64_t *value)
{
    uint64_t base = 10;
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) {
        base = 16;
        text += 2;
    }
    if (!*text)
        return false;

    uint64_t result = 0;
    for (; *text; text++) {
        int lower = *text >= 'A' && *text <= 'F' ? *text - 'A' + 'a' : *text;
        const char *digit = memchr(hex_digits, lower, base);
        if (!digit || __builtin_mul_overflow(result, base, &result) ||
            __builtin_add_overflow(result, (uint64_t)(digit - hex_digits), &result))
            return false;
    }
    *value = result;
    return true;
}

void text_from_uuid(char out[TEXT_UUID_SIZE], const uint8_t bytes[16])
{
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = hex_digits[bytes[i] >> 4];
        *out++ = hex_digits[bytes[i] & 15];
    }
    *out = '\0';
}
