#include "events/names/parser_state.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/cause.h"

enum event_error_kind event_fail(struct event_error *error, enum event_error_kind kind, const char *format,
                                 ...)
{
    FORMAT_VARARGS(vsnprintf, error->message, sizeof error->message, format);
    return error->kind = kind;
}

enum event_error_kind parser_fail(const struct parser *parser, enum event_error_kind kind, const char *format,
                                  ...)
{
    struct event_error *error = parser->error;
    bool unknown = kind == EVENT_ERROR_UNKNOWN_NAME || kind == EVENT_ERROR_UNKNOWN_TRACEPOINT;
    size_t used =
        (size_t)snprintf(error->message, sizeof error->message,
                         "%s event '%.*s': ", unknown ? "unknown" : "bad", EVENT_NAME_SIZE, parser->text);
    FORMAT_VARARGS(vsnprintf, error->message + used, sizeof error->message - used, format);
    return error->kind = kind;
}

enum event_error_kind parser_fail_near(const struct parser *parser, enum event_error_kind kind,
                                       const char *problem, const struct suggestion *suggestion,
                                       const char *advice)
{
    if (suggestion->nearest[0])
        return parser_fail(parser, kind, "%s; did you mean '%s'?", problem, suggestion->nearest);
    return parser_fail(parser, kind, "%s; %s", problem, advice);
}

void parser_offer(void *suggestion, const char *name)
{
    suggest_offer(suggestion, name);
}

bool parser_is_modifiers(const char *text)
{
    return text[strspn(text, PERF_MODIFIERS)] == '\0';
}

enum event_error_kind parser_apply_modifiers(const struct parser *parser, const char *modifiers)
{
    if (!modifiers)
        return EVENT_OK;
    if (!*modifiers || !parser_is_modifiers(modifiers))
        return parser_fail(parser, EVENT_ERROR_BAD_MODIFIER,
                           "'%s' is not a modifier; use u (user), k (kernel) or h (hypervisor), as in :uk",
                           modifiers);

    struct event *event = parser->event;
    if (!event->modes_chosen && strpbrk(modifiers, "ukh"))
        event->exclude_user = event->exclude_kernel = event->exclude_hypervisor = event->modes_chosen = true;
    /* Other PMUs have no guest mode, and some refuse to be told of one. */
    if (event->class == EVENT_HARDWARE && !event->exclude_guest && !event->exclude_host &&
        strpbrk(modifiers, "GH"))
        event->exclude_guest = event->exclude_host = true;
    for (const char *letter = modifiers; *letter; letter++) {
        if (*letter != 'p' && strchr(letter + 1, *letter))
            return parser_fail(parser, EVENT_ERROR_BAD_MODIFIER,
                               "the modifier '%c' is repeated; give it once", *letter);
        event->exclude_user &= *letter != 'u';
        event->exclude_kernel &= *letter != 'k';
        event->exclude_hypervisor &= *letter != 'h';
        event->exclude_guest &= *letter != 'G';
        event->exclude_host &= *letter != 'H';
        event->is_pinned |= *letter == 'D';
    }
    if (strchr(modifiers, 'R'))
        event_set_unavailable(event, WARN_RETIREMENT_LATENCY);
    return EVENT_OK;
}

static bool is_generic_hardware(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

void parser_add_on_core(const struct parser *parser, struct event_encoding encoding, uint32_t core_pmu)
{
    if (parser->cores->count > 1) {
        uint32_t type = parser->cores->pmus[core_pmu].type;
        if (is_generic_hardware(encoding.type))
            encoding.config |= (uint64_t)type << 32;
        else
            encoding.type = type;
    }
    encoding.core_pmu = core_pmu;
    struct event *event = parser->event;
    event->class = EVENT_HARDWARE;
    event->encodings[event->encoding_count++] = encoding;
}

void parser_encode(const struct parser *parser, struct event_encoding encoding)
{
    if (!is_generic_hardware(encoding.type) && encoding.type != PERF_TYPE_RAW) {
        parser->event->encodings[0] = encoding;
        parser->event->encoding_count = 1;
        return;
    }
    for (uint32_t core = 0; core < max_u64(parser->cores->count, 1); core++)
        parser_add_on_core(parser, encoding, core);
}

void parser_lack_hardware(const struct parser *parser, const char *row, ...)
{
    struct event *event = parser->event;
    if (parser->cores->count)
        FORMAT_VARARGS(warning_vformat, event->note, sizeof event->note, row);
    else
        cause_no_core_pmu(event->note);
    event->class = EVENT_HARDWARE;
    event->source = EVENT_UNAVAILABLE;
}

bool parser_raw_code(const char *text, uint64_t *code)
{
    if (text[0] != 'r')
        return false;
    char number[EVENT_NAME_SIZE + 2];
    snprintf(number, sizeof number, "%s%s", text_starts_with(text, "r0x") ? "" : "0x", text + 1);
    return text_to_u64(number, code);
}
