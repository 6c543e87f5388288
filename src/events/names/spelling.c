#include "events/names/spelling.h"

#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"
#include "events/cause.h"

enum event_error_kind spelling_fail(const struct spelling *spelling, enum event_error_kind kind,
                                    const char *format, ...)
{
    struct event_error *error = spelling->error;
    bool unknown = kind == EVENT_ERROR_UNKNOWN_NAME || kind == EVENT_ERROR_UNKNOWN_TRACEPOINT;
    size_t used =
        (size_t)snprintf(error->message, sizeof error->message,
                         "%s event '%.*s': ", unknown ? "unknown" : "bad", EVENT_NAME_SIZE, spelling->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    error->kind = kind;
    return kind;
}

enum event_error_kind spelling_fail_near(const struct spelling *spelling, enum event_error_kind kind,
                                         const char *problem, const struct suggestion *suggestion,
                                         const char *advice)
{
    if (suggestion->nearest[0])
        return spelling_fail(spelling, kind, "%s; did you mean '%s'?", problem, suggestion->nearest);
    return spelling_fail(spelling, kind, "%s; %s", problem, advice);
}

void spelling_offer(void *suggestion, const char *name)
{
    suggest_offer(suggestion, name);
}

bool spelling_is_modifiers(const char *text)
{
    return text[strspn(text, PERF_MODIFIERS)] == '\0';
}

enum event_error_kind spelling_apply_modifiers(const struct spelling *spelling, const char *modifiers)
{
    if (!modifiers)
        return EVENT_OK;
    if (!*modifiers || !spelling_is_modifiers(modifiers))
        return spelling_fail(spelling, EVENT_ERROR_BAD_MODIFIER,
                             "'%s' is not a modifier; use u (user), k (kernel) or h (hypervisor), as in :uk",
                             modifiers);

    struct event *event = spelling->event;
    if (!event->modes_chosen && strpbrk(modifiers, "ukh"))
        event->exclude_user = event->exclude_kernel = event->exclude_hypervisor = event->modes_chosen = true;
    /* Other PMUs have no guest mode, and some refuse to be told of one. */
    if (event->class == EVENT_HARDWARE && !event->exclude_guest && !event->exclude_host &&
        strpbrk(modifiers, "GH"))
        event->exclude_guest = event->exclude_host = true;
    for (const char *letter = modifiers; *letter; letter++) {
        if (*letter != 'p' && strchr(letter + 1, *letter))
            return spelling_fail(spelling, EVENT_ERROR_BAD_MODIFIER,
                                 "the modifier '%c' is repeated; give it once", *letter);
        event->exclude_user &= *letter != 'u';
        event->exclude_kernel &= *letter != 'k';
        event->exclude_hypervisor &= *letter != 'h';
        event->exclude_guest &= *letter != 'G';
        event->exclude_host &= *letter != 'H';
        event->is_pinned |= *letter == 'D';
    }
    if (strchr(modifiers, 'R'))
        event_set_unavailable(event,
                              "a retirement latency is sampled, not counted; leave out :R for the count");
    return EVENT_OK;
}

static bool is_generic_hardware(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

void spelling_add_on_core(const struct spelling *spelling, struct event_encoding encoding, uint32_t core_pmu)
{
    if (spelling->cores->count > 1) {
        uint32_t type = spelling->cores->pmus[core_pmu].type;
        if (is_generic_hardware(encoding.type))
            encoding.config |= (uint64_t)type << 32;
        else
            encoding.type = type;
    }
    encoding.core_pmu = core_pmu;
    struct event *event = spelling->event;
    event->class = EVENT_HARDWARE;
    event->encodings[event->encoding_count++] = encoding;
}

void spelling_encode(const struct spelling *spelling, struct event_encoding encoding)
{
    if (!is_generic_hardware(encoding.type) && encoding.type != PERF_TYPE_RAW) {
        spelling->event->encodings[0] = encoding;
        spelling->event->encoding_count = 1;
        return;
    }
    for (uint32_t core = 0; core < max_u64(spelling->cores->count, 1); core++)
        spelling_add_on_core(spelling, encoding, core);
}

void spelling_lack_hardware(const struct spelling *spelling, const char *cause)
{
    char no_counters[EVENT_NOTE_SIZE];
    cause_no_core_pmu(no_counters);
    spelling->event->class = EVENT_HARDWARE;
    event_set_unavailable(spelling->event, "%s", spelling->cores->count ? cause : no_counters);
}

bool spelling_raw_code(const char *text, uint64_t *code)
{
    if (text[0] != 'r')
        return false;
    char number[EVENT_NAME_SIZE + 2];
    snprintf(number, sizeof number, "%s%s", text_starts_with(text, "r0x") ? "" : "0x", text + 1);
    return text_to_u64(number, code);
}

char *spelling_trim(char *text)
{
    text += strspn(text, SPELLING_SPACE);
    size_t length = strlen(text);
    while (length && strchr(SPELLING_SPACE, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}
