#include "events/names/fields.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/cause.h"
#include "events/names/generic.h"
#include "events/names/libpfm.h"

struct packing {
    const struct parser *parser;
    const struct pmu *pmu;
    struct event_encoding *encoding;
    const char *terms;
    unsigned term_count;         /* apart from name= */
    struct event_encoding named; /* the generic event that a term named, if `has_named` */
    bool has_named;
};

static uint64_t *find_word(struct event_encoding *encoding, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &encoding->config;
    if (strcmp(name, "config1") == 0)
        return &encoding->config1;
    return strcmp(name, "config2") == 0 ? &encoding->config2 : NULL;
}

/* A format reads "config:0-7,32-35". Returns the bits, or 0 if they are not in a word that we have. */
static uint64_t parse_format(char *format, struct event_encoding *encoding, uint64_t **word)
{
    *word = find_word(encoding, strsep(&format, ":"));
    uint64_t mask = 0;
    while (*word && format) {
        uint64_t first = 0;
        uint64_t last = 0;
        if (!sysfs_parse_range(strsep(&format, ","), &first, &last) || last > 63)
            return 0;
        mask |= UINT64_MAX >> (63 - last) & UINT64_MAX << first;
    }
    return mask;
}

/* Spreads `value` over the bits of `mask`, lowest first. Returns whether all of it went in. */
static bool deposit(uint64_t *word, uint64_t mask, uint64_t value)
{
    *word &= ~mask;
    for (; mask; mask &= mask - 1, value >>= 1)
        if (value & 1)
            *word |= mask & -mask;
    return value == 0;
}

static enum event_error_kind fail_unknown(const struct packing *packing, const char *term)
{
    struct suggestion suggestion = {.typed = term};
    pmu_each_name(packing->pmu, "format", parser_offer, &suggestion);
    pmu_each_name(packing->pmu, "events", parser_offer, &suggestion);
    suggest_offer(&suggestion, "name");
    suggest_offer(&suggestion, "config");
    char problem[EVENT_NAME_SIZE];
    snprintf(problem, sizeof problem, "the PMU %s has no term '%s'", packing->pmu->name, term);
    return parser_fail_near(packing->parser, EVENT_ERROR_UNKNOWN_TERM, problem, &suggestion,
                            "see its format and events directories in /sys/bus/event_source/devices");
}

/* perf's own terms for sampling and for the layout of its output. */
static const char *const passed_over[] = {"period",    "freq",        "time", "call-graph", "stack-size",
                                          "max-stack", "branch_type", "nr",   "overwrite",  "no-overwrite",
                                          "percore",   "metric-id",   NULL};

static enum event_error_kind set_field(const struct packing *packing, const char *term, const char *text)
{
    if (text_is_among(term, passed_over))
        return EVENT_OK;
    uint64_t value = 1;
    if (text && !text_to_u64(text, &value))
        return parser_fail(packing->parser, EVENT_ERROR_BAD_VALUE,
                           "'%s' is not a value for %s; give a 64-bit number, in decimal or after 0x", text,
                           term);
    if (!packing->pmu)
        return EVENT_OK;

    uint64_t *word = find_word(packing->encoding, term);
    uint64_t mask = UINT64_MAX;
    char format[128];
    if (!word) {
        if (!pmu_read(packing->pmu, "format", term, format, sizeof format))
            return fail_unknown(packing, term);
        mask = parse_format(format, packing->encoding, &word);
    }
    if (!mask)
        return parser_fail(packing->parser, EVENT_ERROR_UNKNOWN_TERM,
                           "ergon sets only config, config1 and config2, and %s is elsewhere; leave it out",
                           term);
    int width = __builtin_popcountll(mask);
    if (!deposit(word, mask, value))
        return parser_fail(packing->parser, EVENT_ERROR_VALUE_TOO_WIDE,
                           "%s is too wide for the %d-bit field %s; the most it holds is %#llx", text, width,
                           term, (unsigned long long)(UINT64_MAX >> (64 - width)));
    return EVENT_OK;
}

/* Takes the next TERM[=VALUE] off the front of `rest`. */
static const char *next_term(char **rest, char **value)
{
    *value = *rest;
    bool in_quotes = false;
    while (**rest && (in_quotes || **rest != ','))
        in_quotes ^= *(*rest)++ == '\'';
    strsep(rest, ",");
    const char *term = text_trim(strsep(value, "="));
    if (*value)
        *value = text_trim(*value);
    return term;
}

static bool user_gives(const struct packing *packing, const char *wanted)
{
    char terms[EVENT_NAME_SIZE];
    text_copy(terms, sizeof terms, packing->terms);
    for (char *rest = terms, *value = NULL; rest;)
        if (strcmp(next_term(&rest, &value), wanted) == 0)
            return true;
    return false;
}

bool fields_has_alias(const struct pmu *pmu, const char *name)
{
    return !strchr(name, '.') && pmu_has(pmu, "events", name);
}

bool fields_is_known_alias(const char *name)
{
    static const char *const topdown[] = {"topdown-retiring",
                                          "topdown-bad-spec",
                                          "topdown-fe-bound",
                                          "topdown-be-bound",
                                          "topdown-heavy-ops",
                                          "topdown-br-mispredict",
                                          "topdown-fetch-lat",
                                          "topdown-mem-bound",
                                          "topdown-total-slots",
                                          "topdown-slots-issued",
                                          "topdown-slots-retired",
                                          "topdown-fetch-bubbles",
                                          "topdown-recovery-bubbles",
                                          "slots",
                                          NULL};
    static const char *const others[] = {"mem-loads",   "mem-loads-aux", "mem-stores",  "cycles-t",
                                         "cycles-ct",   "tx-start",      "tx-commit",   "tx-abort",
                                         "tx-capacity", "tx-conflict",   "el-start",    "el-commit",
                                         "el-abort",    "el-capacity",   "el-conflict", NULL};
    return text_is_among(name, topdown) || text_is_among(name, others);
}

static enum event_error_kind expand_alias(const struct packing *packing, const char *alias)
{
    char text[EVENT_NAME_SIZE];
    char scale[40];
    snprintf(text, sizeof text, "%s.scale", alias);
    if (pmu_read(packing->pmu, "events", text, scale, sizeof scale) && strcmp(scale, "1") != 0)
        event_add_note(packing->parser->event, WARN_UNSCALED_COUNT, scale);

    pmu_read(packing->pmu, "events", alias, text, sizeof text);
    enum event_error_kind kind = EVENT_OK;
    for (char *rest = text, *value = NULL; rest && !kind;) {
        const char *term = next_term(&rest, &value);
        if (!value || strcmp(value, "?") != 0)
            kind = set_field(packing, term, value);
        else if (!user_gives(packing, term))
            kind = parser_fail(packing->parser, EVENT_ERROR_MISSING_TERM,
                               "%s needs a value for %s; write %s/%s,%s=N/", alias, term, packing->pmu->name,
                               alias, term);
    }
    return kind;
}

static enum event_error_kind set_name(const struct parser *parser, char *name)
{
    size_t length = name ? strlen(name) : 0;
    if (length >= 2 && name[0] == '\'' && name[length - 1] == '\'') {
        name[length - 1] = '\0';
        name++;
    }
    if (!name || !*name)
        return parser_fail(parser, EVENT_ERROR_BAD_VALUE, "the label is empty; write name=LABEL");
    text_copy(parser->event->name, sizeof parser->event->name, name);
    return EVENT_OK;
}

static bool is_core(const struct packing *packing)
{
    const struct core_pmus *cores = packing->parser->cores;
    for (uint32_t i = 0; i < cores->count; i++)
        if (cores->pmus[i].type == packing->pmu->type)
            return true;
    return false;
}

/* A name from perf's tables of a CPU model, or an alias that only other CPUs have. */
static enum event_error_kind take_model_event(const struct packing *packing, const char *word)
{
    struct parser parser = *packing->parser;
    struct event found = {.source = EVENT_FROM_PERF};
    parser.event = &found;
    if (!fields_is_known_alias(word) && libpfm_parse(&parser, word) != EVENT_OK)
        return set_field(packing, word, NULL);
    for (uint32_t i = 0; i < found.encoding_count; i++) {
        if (parser.cores->pmus[found.encodings[i].core_pmu].type != packing->pmu->type)
            continue;
        packing->encoding->config |= found.encodings[i].config;
        packing->encoding->config1 |= found.encodings[i].config1;
        return EVENT_OK;
    }
    return EVENT_ERROR_OTHER_CPU;
}

/* A term without a value is a flag, an alias, a generic or model's name, or a raw code. */
static enum event_error_kind apply_word(struct packing *packing, const char *word)
{
    if (!packing->pmu || pmu_has(packing->pmu, "format", word))
        return set_field(packing, word, NULL);

    bool generic =
        is_core(packing) && generic_find(word, &packing->named) && packing->named.type != PERF_TYPE_SOFTWARE;
    packing->has_named = generic;
    if (fields_has_alias(packing->pmu, word))
        return expand_alias(packing, word);
    if (generic) {
        *packing->encoding = packing->named;
        return EVENT_OK;
    }
    if (parser_raw_code(word, &packing->encoding->config))
        return EVENT_OK;
    return is_core(packing) ? take_model_event(packing, word) : set_field(packing, word, NULL);
}

static enum event_error_kind apply_some(struct packing *packing, bool words)
{
    char terms[EVENT_NAME_SIZE];
    text_copy(terms, sizeof terms, packing->terms);
    enum event_error_kind kind = EVENT_OK;
    for (char *rest = terms, *value = NULL; rest && !kind;) {
        const char *term = next_term(&rest, &value);
        if (!*term)
            return parser_fail(packing->parser, EVENT_ERROR_EMPTY_TERM,
                               "a term is empty; write PMU/TERM=VALUE,.../ or PMU/ALIAS/");
        if (words != !value || text_is_among(term, passed_over))
            continue;
        if (strcmp(term, "name") == 0) {
            kind = set_name(packing->parser, value);
            continue;
        }
        packing->term_count++;
        kind = value ? set_field(packing, term, value) : apply_word(packing, term);
    }
    return kind;
}

/* Words go first, so that TERM=VALUE overrides an alias wherever it stands. */
static enum event_error_kind apply_terms(struct packing *packing)
{
    enum event_error_kind kind = apply_some(packing, true);
    return kind ? kind : apply_some(packing, false);
}

enum event_error_kind fields_encode(const struct parser *parser, const struct pmu *pmu, const char *terms,
                                    struct event_encoding *encoding)
{
    *encoding = (struct event_encoding){.type = pmu ? pmu->type : 0};
    struct packing packing = {.parser = parser, .pmu = pmu, .encoding = encoding, .terms = terms};
    enum event_error_kind kind = apply_terms(&packing);
    if (kind)
        return kind;

    if (!packing.term_count)
        return parser_fail(parser, EVENT_ERROR_EMPTY_TERM,
                           "no term selects an event; write PMU/TERM=VALUE,.../ or PMU/ALIAS/");
    if (pmu && encoding->type != pmu->type && packing.term_count > 1)
        return parser_fail(parser, EVENT_ERROR_UNKNOWN_TERM,
                           "a generic name takes no other terms; give its code with event= instead");
    if (packing.has_named && packing.term_count == 1)
        generic_name(&packing.named, parser->event->generic);
    return EVENT_OK;
}

enum event_error_kind fields_amend(const struct parser *parser, const char *terms)
{
    struct event *event = parser->event;
    enum event_error_kind kind = EVENT_OK;
    for (uint32_t i = 0; i < max_u64(event->encoding_count, 1) && !kind; i++) {
        struct event_encoding *encoding = &event->encodings[i];
        bool has_fields = event->class == EVENT_HARDWARE && event->encoding_count && parser->cores->count &&
                          encoding->type >= PERF_TYPE_RAW;
        struct packing packing = {.parser = parser,
                                  .pmu = has_fields ? &parser->cores->pmus[encoding->core_pmu] : NULL,
                                  .encoding = encoding,
                                  .terms = terms};
        kind = apply_terms(&packing);
        bool is_absent = event->source == EVENT_UNAVAILABLE || encoding->type == PERF_TYPE_RAW;
        if (!kind && packing.term_count && !has_fields && !is_absent)
            kind =
                parser_fail(parser, EVENT_ERROR_UNKNOWN_TERM,
                            "this event has no fields to set; give its code, as in cpu/event=0x3c,cmask=1/");
    }
    return kind;
}
