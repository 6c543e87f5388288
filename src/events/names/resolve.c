#include "events/names/parser_state.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/cause.h"
#include "events/names/device_events.h"
#include "events/names/fields.h"
#include "events/names/generic.h"
#include "events/names/libpfm.h"
#include "events/names/terms.h"
#include "events/names/tracepoint.h"
#include "events/ratio.h"
#include "events/topdown.h"

static enum event_error_kind fail_unknown(const struct parser *parser, char *name)
{
    if (name[0] == 'r' && name[1] >= '0' && name[1] <= '9')
        return parser_fail(parser, EVENT_ERROR_BAD_RAW,
                           "a raw code is r and at most 16 hexadecimal digits; write it as in r01c2");
    if (strchr(name, '=') && !strchr(name, ':'))
        return parser_fail(
            parser, EVENT_ERROR_UNKNOWN_NAME,
            "this is a term without a PMU; put it between slashes, as in cpu/event=0xc2,umask=1/");
    if (strpbrk(name, ENTRY_SPACE ";"))
        return parser_fail(parser, EVENT_ERROR_UNKNOWN_NAME,
                           "no event has this name; separate events with commas");

    char *event = strstr(name, "::");
    event = event ? event + 2 : name;
    event[strcspn(event, ":.")] = '\0';

    struct suggestion suggestion = {.typed = name};
    suggest_offer(&suggestion, "time");
    generic_each_hardware(parser_offer, &suggestion);
    generic_each_software(parser_offer, &suggestion);
    generic_each_cache(parser_offer, &suggestion);
    generic_each_alias(parser_offer, &suggestion);
    for (struct pmu_walk walk = {0}; pmu_next(&walk);)
        pmu_each_alias(&walk, parser_offer, &suggestion);
    if (device_event_is_allowed(parser))
        return device_event_take(parser, &suggestion);
    if (!suggestion.nearest[0] || suggestion.distance > 1)
        libpfm_suggest(&suggestion);
    bool needs_libpfm = !suggestion.nearest[0] && !libpfm_load();
    return parser_fail_near(parser, EVENT_ERROR_UNKNOWN_NAME, "no event has this name", &suggestion,
                            needs_libpfm ? "see 'ergon list', or install libpfm4 for model-specific names"
                                         : "'ergon list' shows what works here");
}

/* Names that may have colons of their own: tracepoints and libpfm4's. */
static enum event_error_kind resolve_qualified(const struct parser *parser, char *name)
{
    if (tracepoint_system_exists(name))
        return tracepoint_parse(parser, name);
    enum event_error_kind kind = libpfm_parse(parser, name);
    /* Another CPU model's name may be a device's as well. */
    parser->event->for_device = parser->event->source == EVENT_UNAVAILABLE && device_event_is_allowed(parser);
    if (kind != EVENT_ERROR_UNKNOWN_NAME)
        return kind;
    if (tracepoint_is_plausible(name))
        return tracepoint_parse(parser, name);

    char *colon = strrchr(name, ':');
    if (colon) {
        *colon = '\0';
        if (tracepoint_is_plausible(name) && parser_apply_modifiers(parser, colon + 1))
            return parser->error->kind;
        *colon = ':';
    }
    return fail_unknown(parser, name);
}

/* libpfm4's users write EVENT:u:k where perf's write EVENT:uk, so every such ending is taken. */
static enum event_error_kind resolve_with_endings(const struct parser *parser, char *text,
                                                  const char *letters)
{
    char *end = text + strlen(text);
    char *colon = NULL;
    while ((colon = strrchr(text, ':')) && colon > text && colon[-1] != ':' &&
           !colon[1 + strspn(colon + 1, letters)])
        *colon = '\0';
    char *modifiers = text + strlen(text);

    enum event_error_kind kind = resolve_qualified(parser, text);
    for (; !kind && modifiers < end; modifiers += 1 + strlen(modifiers + 1))
        kind = parser_apply_modifiers(parser, modifiers + 1);
    return kind;
}

/* perf's other letters are libpfm4's unit masks and modifiers too, as in L2_LINES_IN:S. They are perf's after
 * its own spelling, EVENT.UMASK or a tracepoint, and after a plain name for which libpfm4 has no such mask.
 */
static enum event_error_kind resolve_qualified_with_modifiers(const struct parser *parser, char *text)
{
    char name[EVENT_NAME_SIZE];
    text_copy(name, sizeof name, text);
    char *colon = strrchr(name, ':');
    if (!colon || !parser_is_modifiers(colon + 1))
        return resolve_with_endings(parser, text, "ukhp");
    *colon = '\0';
    bool is_plain = !strchr(name, ':');
    bool is_perfs = is_plain ? strchr(name, '.') != NULL
                             : tracepoint_system_exists(name) || tracepoint_is_plausible(name);
    *colon = ':';
    enum event_error_kind kind = resolve_with_endings(parser, text, is_perfs ? PERF_MODIFIERS : "ukhp");
    return kind == EVENT_ERROR_BAD_UNIT_MASK && is_plain ? resolve_with_endings(parser, name, PERF_MODIFIERS)
                                                         : kind;
}

static enum event_error_kind resolve_name(const struct parser *parser, char *text)
{
    if (strstr(text, "::"))
        return resolve_qualified_with_modifiers(parser, text);

    char *colon = strchr(text, ':');
    const char *modifiers = colon ? colon + 1 : NULL;
    if (colon)
        *colon = '\0';

    struct event_encoding encoding;
    uint64_t code = 0;
    struct pmu pmu;
    enum event_error_kind kind = EVENT_OK;
    /* The kernel's constants are libpfm4's spelling, which has modifiers such as u=1. */
    bool for_libpfm = text_starts_with(text, "PERF_COUNT_") && colon && !parser_is_modifiers(modifiers);
    if (!for_libpfm && generic_find(text, &encoding)) {
        parser_encode(parser, encoding);
    } else if (generic_take_time(text, parser->event)) {
        kind = EVENT_OK;
    } else if (parser_raw_code(text, &code)) {
        parser_encode(parser, (struct event_encoding){.type = PERF_TYPE_RAW, .config = code});
    } else if ((!colon || parser_is_modifiers(modifiers)) && terms_find_alias(parser->cores, text, &pmu)) {
        kind = terms_parse(parser, pmu.name, text);
    } else {
        if (colon)
            *colon = ':';
        return resolve_qualified_with_modifiers(parser, text);
    }
    return kind ? kind : parser_apply_modifiers(parser, modifiers);
}

/* Terms follow a PMU or an event. */
static enum event_error_kind resolve_with_terms(const struct parser *parser, char *name, const char *terms)
{
    struct pmu pmu;
    if (text_starts_with(name, BREAKPOINT_PREFIX))
        return breakpoint_parse(parser, name + strlen(BREAKPOINT_PREFIX)) ? parser->error->kind
                                                                          : fields_amend(parser, terms);
    /* perf lists its time events under this PMU, which the kernel lacks. */
    if (strcmp(name, "tool") == 0 && generic_take_time(terms, parser->event))
        return EVENT_OK;
    enum event_error_kind kind = terms_parse(parser, name, terms);
    if (kind != EVENT_ERROR_UNKNOWN_PMU)
        return kind;
    struct event_encoding generic;
    if (!generic_find(name, &generic) && terms_find_alias(parser->cores, name, &pmu)) {
        char all[2 * EVENT_NAME_SIZE];
        snprintf(all, sizeof all, "%s,%s", name, terms);
        return terms_parse(parser, pmu.name, all);
    }
    struct parser quiet = *parser;
    quiet.error = &(struct event_error){0};
    return resolve_name(&quiet, name) ? kind : fields_amend(parser, terms);
}

static enum event_error_kind resolve_form(const struct parser *parser)
{
    char text[EVENT_NAME_SIZE];
    text_copy(text, sizeof text, parser->text);
    if (strpbrk(text, "{}"))
        return parser_fail(parser, EVENT_ERROR_BRACES, "a brace is not opened; write {EVENT,EVENT}");
    if (strchr(text, '[') && device_event_is_allowed(parser))
        return device_event_take(parser, &(struct suggestion){0});
    if (strpbrk(text, "*?[") && !strpbrk(text, ":/"))
        return parser_fail(
            parser, EVENT_ERROR_WILDCARD,
            "only tracepoints take wildcards; name each event ('ergon list PATTERN' finds them)");
    bool is_breakpoint = text_starts_with(text, BREAKPOINT_PREFIX);
    char *terms = strchr(text, '/');
    if (is_breakpoint && terms && !isalpha((unsigned char)terms[1]))
        terms = strchr(terms + 1, '/');
    if (!terms)
        return is_breakpoint ? breakpoint_parse(parser, text + strlen(BREAKPOINT_PREFIX))
                             : resolve_name(parser, text);
    *terms++ = '\0';
    char *modifiers = terms;
    strsep(&modifiers, "/");
    if (!modifiers || strchr(modifiers, '/'))
        return parser_fail(parser, EVENT_ERROR_UNTERMINATED,
                           "the terms have no closing slash; write PMU/TERM=VALUE,.../");
    enum event_error_kind kind = resolve_with_terms(parser, text, terms);
    return kind || !*modifiers ? kind : parser_apply_modifiers(parser, modifiers + (*modifiers == ':'));
}

/* Those that change the count join the name, so that {cycles}:u and cycles:u are one event. */
static enum event_error_kind apply_group_modifiers(const struct parser *parser)
{
    const char *modifiers = parser->group_modifiers;
    if (!modifiers || !*modifiers)
        return EVENT_OK;
    char *name = parser->event->name;
    struct event_modes own = event_modes_of(name);
    const char *separator = own.letters[0] || name[strlen(name) - 1] == '/' ? "" : ":";
    bool is_renamed = strcmp(name, parser->text) != 0;
    for (const char *letter = modifiers; *letter && !is_renamed; letter++) {
        if (!strchr(PERF_MODES, *letter) || strchr(own.letters, *letter))
            continue;
        text_append(name, EVENT_NAME_SIZE, separator, "%c", *letter);
        separator = "";
    }
    return parser_apply_modifiers(parser, modifiers);
}

enum event_error_kind resolve_entry(const struct parser *parser)
{
    struct event *event = parser->event;
    memset(event, 0, sizeof *event);
    event->source = EVENT_FROM_PERF;
    text_copy(event->name, sizeof event->name, parser->text);
    enum event_error_kind kind = resolve_form(parser);
    if (kind || event->for_device || (kind = apply_group_modifiers(parser)))
        return kind;

    generic_classify(event);
    topdown_classify(event, parser->cores);
    cause_note_missing_cores(event, parser->cores);
    /* These have no user or kernel part, and with kernel mode excluded a scheduler event reads 0. */
    if ((event->class == EVENT_CLOCK || event->class == EVENT_SCHEDULER ||
         event->source == EVENT_FROM_USAGE) &&
        event->modes_chosen) {
        event->exclude_user = event->exclude_kernel = event->exclude_hypervisor = event->modes_chosen = false;
        event_add_note(event, WARN_MODIFIER_IGNORED);
    }
    if (event->class == EVENT_TRACEPOINT && event->source == EVENT_FROM_PERF && event->exclude_kernel &&
        !text_starts_with(parser->text, "syscalls:"))
        event_add_note(event, WARN_TRACEPOINT_IN_USER_MODE);
    return EVENT_OK;
}
