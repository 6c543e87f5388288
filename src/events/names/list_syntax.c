#include "events/names/list_syntax.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "events/names/parser_state.h"

/* A slash opens terms, unless it is the one before a breakpoint's length. */
size_t event_entry_length_to(const char *text, const char *separators)
{
    bool in_terms = false;
    bool in_braces = false;
    bool in_breakpoint = false;
    const char *at = text;
    for (; *at && (in_terms || in_braces || !strchr(separators, *at)); at++) {
        if (at == text || (!in_terms && strchr("{," ENTRY_SPACE, at[-1])))
            in_breakpoint = text_starts_with(at, BREAKPOINT_PREFIX);
        in_terms ^= *at == '/' && (in_terms || !in_breakpoint || isalpha((unsigned char)at[1]));
        in_braces = !in_terms && strchr("{}", *at) ? *at == '{' : in_braces;
    }
    return (size_t)(at - text);
}

static const char *skip_space(const char *text, const char *end)
{
    while (text < end && strchr(ENTRY_SPACE, *text))
        text++;
    return text;
}

static size_t trimmed_length(const char *text, const char *end)
{
    while (end > text && strchr(ENTRY_SPACE, end[-1]))
        end--;
    return (size_t)(end - text);
}

static const char *end_of_entry(const char *text, const char *end)
{
    return text + min_u64(event_entry_length(text), (size_t)(end - text));
}

static const char *open_braces(struct entries *entries, const char *opening, const char *end)
{
    entries->closing = memchr(opening, '}', (size_t)(end - opening));
    entries->group_end = end;
    if (!entries->closing)
        return "a brace is not closed; write {EVENT,EVENT}";
    if (memchr(opening + 1, '{', (size_t)(entries->closing - opening - 1)))
        return "braces cannot be nested; write {EVENT,EVENT},{EVENT,EVENT}";
    const char *after = skip_space(entries->closing + 1, end);
    size_t length = trimmed_length(after, end);
    if (length && (*after != ':' || length == 1 || length > sizeof entries->modifiers))
        return "only modifiers or a comma can follow a closing brace; write {EVENT,EVENT}:u,EVENT";
    if (length)
        text_copy(entries->modifiers, length, after + 1);
    return NULL;
}

bool entries_next(struct entries *entries)
{
    if (!entries->next)
        return false;
    const char *text = skip_space(entries->next, entries->end);
    entries->opens_braces = false;
    if (!entries->closing) {
        const char *end = end_of_entry(text, entries->end);
        const char *opening = memchr(text, '{', (size_t)(end - text));
        entries->modifiers[0] = '\0';
        if (opening && (entries->problem = open_braces(entries, opening, end)))
            return false;
        entries->is_in_braces = entries->opens_braces = opening != NULL;
        text = opening ? skip_space(opening + 1, end) : text;
    }
    const char *end = end_of_entry(text, entries->closing ? entries->closing : entries->end);
    entries->text = text;
    entries->length = trimmed_length(text, end);
    if (end == entries->closing) {
        end = entries->group_end;
        entries->closing = NULL;
    }
    entries->next = end < entries->end ? end + 1 : NULL;
    return true;
}
