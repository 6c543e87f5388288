#include "plan/input/document.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"

#define STAND_IN "\ufdd0"

static bool is_hexadecimal(const char *text, int digits)
{
    while (digits && isxdigit((unsigned char)*text++))
        digits--;
    return !digits;
}

/* These are needed to write a string at all, or mean in a pattern what they mean in a string. */
static bool is_for_the_parser(const char *escape, bool is_yaml)
{
    if (escape[0] && strchr(is_yaml ? "\\\"/fnrt \n" : "\\\"/fnrt", escape[0]))
        return true;
    if (escape[0] == 'u')
        return is_hexadecimal(escape + 1, 4);
    if (escape[0] == 'U')
        return is_yaml && is_hexadecimal(escape + 1, 8);
    /* YAML writers spell accented letters so. Below 0x80 it is a pattern's way to quote, as in \x2e. */
    return is_yaml && escape[0] == 'x' && is_hexadecimal(escape + 1, 2) && escape[1] >= '8';
}

/* JSON writes a character beyond 16 bits as two escapes, which libyaml refuses. Returns it, or 0. */
static unsigned long surrogate_pair(const char *text)
{
    if (!text_starts_with(text, "\\u") || !is_hexadecimal(text + 2, 4) ||
        !text_starts_with(text + 6, "\\u") || !is_hexadecimal(text + 8, 4))
        return 0;
    unsigned long high = strtoul(text + 2, NULL, 16) - 0xd800;
    unsigned long low = strtoul(memcpy((char[5]){0}, text + 8, 4), NULL, 16) - 0xdc00;
    return high < 0x400 && low < 0x400 ? 0x10000 + (high << 10) + low : 0;
}

char *backslash_hide(const char *text, bool is_yaml)
{
    char *hidden = heap_zeroed(strlen(text) + 1, strlen(STAND_IN));
    for (char *out = hidden; *text; text++) {
        if (*text == '\\' && !is_for_the_parser(text + 1, is_yaml)) {
            out = stpcpy(out, STAND_IN);
            continue;
        }
        if (*text == '\\' && !is_yaml && surrogate_pair(text)) {
            out += text_encode(out, (uint32_t)surrogate_pair(text));
            text += strlen("\\ud800\\udc00") - 1;
            continue;
        }
        if (*text == '\\')
            *out++ = *text++;
        *out++ = *text;
    }
    return hidden;
}

void backslash_restore(char *text)
{
    char *out = text;
    while (*text) {
        bool hidden = *text == STAND_IN[0] && text_starts_with(text, STAND_IN);
        *out++ = hidden ? '\\' : *text;
        text += hidden ? strlen(STAND_IN) : 1;
    }
    *out = '\0';
}
