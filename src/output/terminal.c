#include "output/terminal.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/containers/heap.h"
#include "output/number_text.h"

#define NARROWEST 20
#define PROSE_WIDTH 100
#define ELLIPSIS "..."

static int width_of(FILE *stream)
{
    uint64_t columns = 0;
    const char *variable = getenv("COLUMNS");
    struct winsize size = {0};
    if (!variable || !text_to_u64(variable, &columns) || !columns)
        columns = ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 ? TERMINAL_UNLIMITED
                  : size.ws_col                                 ? size.ws_col
                                                                : 80;
    return (int)max_u64(min_u64(columns, INT_MAX), NARROWEST);
}

struct terminal terminal_of(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    const char *term = getenv("TERM");
    if (isatty(fileno(stream)) && !(no_color && no_color[0]) && term && strcmp(term, "dumb") != 0)
        return (struct terminal){stream, width_of(stream), "\033[1m", "\033[2m", "\033[0m"};
    return (struct terminal){stream, width_of(stream), "", "", ""};
}

struct terminal terminal_for_prose(FILE *stream, int least_width)
{
    struct terminal terminal = terminal_of(stream);
    terminal.width =
        terminal.width == TERMINAL_UNLIMITED ? PROSE_WIDTH : (int)max_u64(terminal.width, least_width);
    return terminal;
}

/* Gives the width of the character at `text`, and returns its length. */
static size_t next_character(const char *text, int *width)
{
    static locale_t utf8;
    uint32_t code_point = 0;
    size_t length = text_decode(text, &code_point);
    *width = 1;
    if (length <= 1)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    int measured = wcwidth((wchar_t)code_point);
    uselocale(previous);
    *width = measured < 0 ? 1 : measured;
    return length;
}

/* Returns the end of the longest start of `text` that is at most `*width` wide, which is reduced by it. */
static const char *take(const char *text, int *width)
{
    while (*text) {
        size_t printable = text_printable_length(text, *width > 0 ? (size_t)*width : 0);
        *width -= (int)printable;
        if (!*(text += printable))
            break;
        int character_width;
        size_t length = next_character(text, &character_width);
        if (character_width > *width)
            break;
        *width -= character_width;
        text += length;
    }
    return text;
}

int terminal_text_width(const char *text)
{
    int left = INT_MAX;
    take(text, &left);
    return INT_MAX - left;
}

char *terminal_fit(const char *text, int width)
{
    char *safe = heap_escape(text, TEXT_TERMINAL);
    int whole = terminal_text_width(safe);
    if (whole <= width)
        return safe;
    /* Paths and C++ names differ most at their ends. */
    int room = width > (int)strlen(ELLIPSIS) ? width - (int)strlen(ELLIPSIS) : 0;
    int head_width = room / 3;
    int skipped_width = whole - (room - head_width);
    const char *head_end = take(safe, &head_width);
    const char *tail = take(safe, &skipped_width);
    if (skipped_width > 0 && *tail)
        tail += next_character(tail, &skipped_width);
    char *fitted = heap_format("%.*s" ELLIPSIS "%s", (int)(head_end - safe), safe, tail);
    free(safe);
    return fitted;
}

void terminal_wrap(const struct terminal *terminal, const char *style, const char *lead, const char *text)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_TERMINAL);
    int indent = (int)strlen(lead);
    fputs(style, terminal->stream);
    for (const char *line = safe; *line; lead = "") {
        int room = terminal->width - indent;
        const char *end = take(line, &room);
        const char *space = *end ? memrchr(line, ' ', (size_t)(end - line) + 1) : NULL;
        if (space && space > line)
            end = space;
        fprintf(terminal->stream, "%*s%.*s\n", indent, lead, (int)(end - line), line);
        line = end + strspn(end, " ");
    }
    fputs(style[0] ? terminal->plain : "", terminal->stream);
}

void terminal_say(const struct terminal *terminal, const char *style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = heap_vformat(format, arguments);
    va_end(arguments);
    terminal_wrap(terminal, style, "", text);
}

static void readable(char *text, double value, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= 1000;
    char *end = decimal_text(text, READABLE_SIZE, value,
                             !unit || value >= 99.95 ? 0
                             : value >= 9.995        ? 1
                                                     : 2);
    if (end < text + READABLE_SIZE - 1) {
        *end++ = ' ';
        text_copy(end, (size_t)(text + READABLE_SIZE - end), units[unit]);
    }
}

void readable_time(char text[READABLE_SIZE], double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    readable(text, ns, units, ARRAY_SIZE(units));
}

void readable_quantity(char text[READABLE_SIZE], double value, const char *unit)
{
    static const char *const prefixes[] = {"u", "m", "", "k", "M", "G", "T", "P"};
    /* There is no part of a byte. */
    size_t first = value <= 0 || unit[0] == 'B' ? 2 : 0;
    readable(text, first ? value : value * 1e6, prefixes + first, ARRAY_SIZE(prefixes) - first);
    snprintf(text + strlen(text), READABLE_SIZE - strlen(text), "%s", unit);
}

void readable_count(char text[READABLE_SIZE], uint64_t count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    if (count < 100000)
        decimal_text(text, READABLE_SIZE, (double)count, 0);
    else
        readable(text, (double)count, units, ARRAY_SIZE(units));
}

void readable_calls(char text[READABLE_SIZE], double count)
{
    bool is_whole = count >= 99.95 || fabs(count - round(count)) <= 1e-6;
    decimal_text(text, READABLE_SIZE, count, is_whole ? 0 : count < 0.995 ? 2 : 1);
}
