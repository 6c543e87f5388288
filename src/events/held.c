#include "events/held.h"

#include <string.h>

#include "events/cause.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
#define DIGITS "0123456789"

bool held_is_allowed(const struct spelling *spelling)
{
    const char *text = spelling->text;
    if (!spelling->holds_unknown_names || !strspn(text, LETTERS))
        return false;
    text += strspn(text, LETTERS DIGITS ".-");
    while (*text == '[') {
        size_t digits = strspn(text + 1, DIGITS);
        if (!digits || text[1 + digits] != ']')
            return false;
        text += digits + 2;
    }
    return *text == '\0';
}

enum event_error_kind held_take(const struct spelling *spelling, const struct suggestion *nearest)
{
    struct event *event = spelling->event;
    event->held = true;
    event_set_unavailable(event, "not a CPU event, and no device took it");
    /* Most of these names are right, so only a slip of the finger is worth a question. */
    if (nearest->nearest[0] && nearest->distance <= (strlen(spelling->text) < 8 ? 1 : 2))
        event_set_unavailable(event, "not a CPU event, and no device took it; did you mean '%s'?",
                              nearest->nearest);
    return EVENT_OK;
}
