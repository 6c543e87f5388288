#include "events/names/libpfm.h"

#include <stdio.h>
#include <string.h>

#include "base/dynamic_library.h"
#include "base/text.h"
#include "base/warnings/codes.h"
#include "events/names/device_events.h"
#include "events/names/libpfm_abi.h"

#define FUNCTIONS(NEEDED, OPTIONAL)                                                                          \
    NEEDED(int, pfm_initialize, void)                                                                        \
    NEEDED(const char *, pfm_strerror, int error)                                                            \
    NEEDED(int, pfm_get_pmu_info, int id, struct libpfm_pmu *pmu)                                            \
    NEEDED(int, pfm_get_event_next, int index)                                                               \
    NEEDED(int, pfm_get_event_info, int index, int os, struct libpfm_event *event)                           \
    NEEDED(int, pfm_get_event_attr_info, int event, int index, int os, struct libpfm_attribute *attribute)   \
    NEEDED(int, pfm_get_os_event_encoding, const char *name, int modes, int os,                              \
           struct libpfm_request *request)
LIBRARY_FUNCTIONS(functions, FUNCTIONS);

/* The library is never terminated or closed: the measured program may be using it too. */
bool libpfm_load(void)
{
    return library_load("libpfm.so.4", functions) && pfm_initialize() == 0;
}

/* Steps through the events of this machine's PMUs, or through those of all the others. */
struct cursor {
    bool present;
    int next_pmu;
    bool in_pmu;
    int next_event;
    struct libpfm_pmu pmu;
    struct libpfm_event event;
};

static bool advance(struct cursor *cursor)
{
    for (;;) {
        while (cursor->in_pmu && cursor->next_event >= 0) {
            int index = cursor->next_event;
            cursor->next_event = pfm_get_event_next(index);
            cursor->event = (struct libpfm_event){.size = sizeof cursor->event};
            if (pfm_get_event_info(index, LIBPFM_FOR_PERF, &cursor->event) == 0)
                return true;
        }
        if (cursor->next_pmu == LIBPFM_PMU_LIMIT)
            return false;
        cursor->pmu = (struct libpfm_pmu){.size = sizeof cursor->pmu};
        cursor->in_pmu = pfm_get_pmu_info(cursor->next_pmu++, &cursor->pmu) == 0 &&
                         cursor->present == !!(cursor->pmu.flags & LIBPFM_PMU_PRESENT);
        cursor->next_event = cursor->pmu.first_event;
    }
}

static bool get_attribute(const struct cursor *cursor, int index, struct libpfm_attribute *attribute)
{
    *attribute = (struct libpfm_attribute){.size = sizeof *attribute};
    return index < cursor->event.attribute_count &&
           pfm_get_event_attr_info(cursor->event.index, index, LIBPFM_FOR_PERF, attribute) == 0;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Whether `text` starts with `word`, in any case, followed by the end or by one of `delimiters`. */
static bool starts_with_word(const char *text, const char *word, const char *delimiters)
{
    for (; *word; text++, word++)
        if (lower(*text) != lower(*word))
            return false;
    return strchr(delimiters, *text) != NULL;
}

/* Returns the first of the attributes, each after a colon or a dot, that the cursor's event lacks. */
static const char *find_unknown_attribute(const struct cursor *cursor, const char *attributes)
{
    while (*attributes++) {
        struct libpfm_attribute attribute;
        bool known = text_starts_with(attributes, "0x");
        for (int i = 0; !known && get_attribute(cursor, i, &attribute); i++)
            known = starts_with_word(attributes, attribute.name, ":.=");
        if (!known)
            return attributes;
        attributes += strcspn(attributes, ":.");
    }
    return NULL;
}

/* What the tables of some PMUs say about a name that did not encode. */
struct finding {
    bool event_known;
    bool attributes_known;
    char unknown[EVENT_NAME_SIZE];
    struct suggestion suggestion;
};

static void search(bool present, const char *name, struct finding *finding)
{
    const char *separator = strstr(name, "::");
    const char *event = separator ? separator + 2 : name;
    for (struct cursor cursor = {.present = present}; advance(&cursor);) {
        if ((separator && !starts_with_word(name, cursor.pmu.name, ":")) ||
            !starts_with_word(event, cursor.event.name, ":."))
            continue;
        const char *unknown = find_unknown_attribute(&cursor, event + strlen(cursor.event.name));
        if (!unknown) {
            finding->event_known = finding->attributes_known = true;
            return;
        }
        if (!finding->event_known)
            snprintf(finding->unknown, sizeof finding->unknown, "%.*s", (int)strcspn(unknown, ":.="),
                     unknown);
        finding->event_known = true;
        struct libpfm_attribute attribute;
        for (int i = 0; get_attribute(&cursor, i, &attribute); i++)
            if (attribute.type == LIBPFM_UNIT_MASK)
                suggest_offer(&finding->suggestion, attribute.name);
    }
}

static enum event_error_kind explain(const struct parser *parser, const char *name, int error)
{
    struct finding finding = {0};
    finding.suggestion.typed = finding.unknown;
    search(true, name, &finding);
    if (finding.attributes_known && error != LIBPFM_NOT_FOUND && error != LIBPFM_NOT_SUPPORTED)
        return parser_fail(parser, EVENT_ERROR_BAD_UNIT_MASK,
                           "libpfm4 says: %s; 'ergon list EVENT' shows an event's unit masks",
                           pfm_strerror(error));
    /* That takes milliseconds, and a file may have thousands of a device's names. */
    if (!finding.attributes_known && !(device_event_is_a_vendors(name) && device_event_is_allowed(parser)))
        search(false, name, &finding);

    if (finding.attributes_known) {
        parser_lack_hardware(parser, WARN_LIBPFM_OTHER_CPU);
        return EVENT_OK;
    }
    if (!finding.event_known)
        return EVENT_ERROR_UNKNOWN_NAME;
    char problem[EVENT_NAME_SIZE];
    snprintf(problem, sizeof problem, "'%s' is not one of its unit masks or modifiers", finding.unknown);
    return parser_fail_near(parser, EVENT_ERROR_BAD_UNIT_MASK, problem, &finding.suggestion,
                            "'ergon list EVENT' shows an event's unit masks");
}

static bool is_arm_common_event(uint64_t code)
{
    return (code & ~(uint64_t)0x4000) < 0x40;
}

/* A model's code means something else on another kind of core, so it goes only to the kind it is for. */
static void place(const struct parser *parser, struct event_encoding encoding)
{
    const struct core_pmus *cores = parser->cores;
    for (uint32_t core = 0; core < cores->count; core++) {
        if (cores->pmus[core].type == encoding.type) {
            parser_add_on_core(parser, encoding, core);
            return;
        }
    }
    /* On Arm, libpfm4 names no PMU and takes the model from the first CPU. */
    if (encoding.type == PERF_TYPE_RAW && !is_arm_common_event(encoding.config)) {
        for (uint32_t core = 0; core < cores->count; core++) {
            cpu_set_t cpus;
            if (pmu_cpus(&cores->pmus[core], &cpus) && CPU_ISSET(0, &cpus)) {
                parser_add_on_core(parser, encoding, core);
                return;
            }
        }
    }
    parser_encode(parser, encoding);
}

enum event_error_kind libpfm_parse(const struct parser *parser, const char *name)
{
    if (!libpfm_load())
        return EVENT_ERROR_UNKNOWN_NAME;

    /* A newer libpfm4 may write fields that these kernel headers lack. */
    union {
        struct perf_event_attr attributes;
        char room[256];
    } out = {.room = {0}};
    struct libpfm_request request = {.attributes = &out.attributes, .size = sizeof request};
    int error = pfm_get_os_event_encoding(name, LIBPFM_ALL_MODES, LIBPFM_FOR_PERF, &request);
    if (error)
        return explain(parser, name, error);

    const struct perf_event_attr *attributes = &out.attributes;
    place(parser, (struct event_encoding){.type = attributes->type,
                                          .config = attributes->config,
                                          .config1 = attributes->config1,
                                          .config2 = attributes->config2});
    if (attributes->exclude_user || attributes->exclude_kernel) {
        struct event *event = parser->event;
        event->exclude_user = attributes->exclude_user;
        event->exclude_kernel = attributes->exclude_kernel;
        event->exclude_hypervisor = attributes->exclude_hv;
        event->modes_chosen = true;
    }
    return EVENT_OK;
}

static void visit_unit_masks(const struct cursor *cursor, const char *event, name_visitor *visit,
                             void *context)
{
    bool any = false;
    struct libpfm_attribute attribute;
    for (int i = 0; get_attribute(cursor, i, &attribute); i++) {
        if (attribute.type != LIBPFM_UNIT_MASK)
            continue;
        char name[EVENT_NAME_SIZE];
        snprintf(name, sizeof name, "%s:%s", event, attribute.name);
        visit(context, name);
        any = true;
    }
    if (!any)
        visit(context, event);
}

void libpfm_each(name_visitor *visit, void *context)
{
    if (!libpfm_load())
        return;
    for (struct cursor cursor = {.present = true}; advance(&cursor);) {
        if (cursor.pmu.type == LIBPFM_GENERIC_PMU)
            continue;
        char event[EVENT_NAME_SIZE];
        snprintf(event, sizeof event, "%s::%s", cursor.pmu.name, cursor.event.name);
        visit_unit_masks(&cursor, event, visit, context);
    }
}

void libpfm_suggest(struct suggestion *suggestion)
{
    if (!libpfm_load())
        return;
    bool with_pmu = strstr(suggestion->typed, "::") != NULL;
    for (int present = 1; present >= 0; present--) {
        for (struct cursor cursor = {.present = present}; advance(&cursor);) {
            char name[SUGGEST_NAME_SIZE];
            snprintf(name, sizeof name, "%s::%s", cursor.pmu.name, cursor.event.name);
            suggest_offer(suggestion, with_pmu ? name : cursor.event.name);
        }
    }
}
