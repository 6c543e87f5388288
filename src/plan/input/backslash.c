#include "plan/input/backslash.h"

#include <ctype.h>
#include <string.h>

#include "plan/input/decode.h"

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

char *backslash_hide(const char *text, bool is_yaml)
{
    char *hidden = heap_zeroed(strlen(text) + 1, strlen(DECODE_RESERVED));
    for (char *out = hidden; *text; text++) {
        if (*text == '\\' && !is_for_the_parser(text + 1, is_yaml)) {
            out = stpcpy(out, DECODE_RESERVED);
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
        bool hidden = *text == DECODE_RESERVED[0] && text_starts_with(text, DECODE_RESERVED);
        *out++ = hidden ? '\\' : *text;
        text += hidden ? strlen(DECODE_RESERVED) : 1;
    }
    *out = '\0';
}
