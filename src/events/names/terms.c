#include "events/names/terms.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/cause.h"
#include "events/names/fields.h"

/* PMUs that other machines have, so that naming one is no misspelling. A final _ stands for any ending. */
static const char *const core_families[] = {
    "cpu", "cpu_core", "cpu_atom", "cpu_lowpower", "armv7_", "armv8_", "armv9_", "apple_", NULL,
};
static const char *const other_families[] = {
    "msr",      "power",      "power_core", "cstate_", "uncore_", "intel_pt", "intel_bts", "i915",
    "amd_",     "ibs_op",     "ibs_fetch",  "arm_",    "cs_etm",  "hisi_",    "nvidia_",   "smmuv3_",
    "software", "tracepoint", "breakpoint", "kprobe",  "uprobe",  NULL,
};

static bool in_families(const char *name, const char *const *families)
{
    for (; *families; families++) {
        bool prefix = (*families)[strlen(*families) - 1] == '_';
        if (prefix ? text_starts_with(name, *families) : strcmp(name, *families) == 0)
            return true;
    }
    return false;
}

/* "cpu" means every core PMU, and the number after a name such as armv8_pmuv3_0 may be left out. */
static bool names_core(const char *name, const struct pmu *core)
{
    if (strcmp(name, "cpu") == 0 || strcmp(name, core->name) == 0)
        return true;
    if (!text_starts_with(core->name, name))
        return false;
    const char *suffix = core->name + strlen(name);
    uint64_t number = 0;
    return suffix[0] == '_' && text_to_u64(suffix + 1, &number);
}

/* A term that only some kinds of core have selects those. */
static enum event_error_kind parse_on_cores(const struct parser *parser, const char *name, const char *terms)
{
    enum event_error_kind kind = EVENT_OK;
    for (uint32_t core = 0; core < parser->cores->count; core++) {
        const struct pmu *pmu = &parser->cores->pmus[core];
        struct event_encoding encoding;
        if (!names_core(name, pmu))
            continue;
        kind = fields_encode(parser, pmu, terms, &encoding);
        if (kind == EVENT_OK)
            parser_add_on_core(parser, encoding, core);
        else if (kind != EVENT_ERROR_UNKNOWN_TERM && kind != EVENT_ERROR_OTHER_CPU)
            return kind;
    }
    if (parser->event->encoding_count)
        return EVENT_OK;
    if (kind != EVENT_ERROR_OTHER_CPU)
        return kind;
    parser_lack_hardware(parser, WARN_OTHER_CPU_MODEL);
    return fields_encode(parser, NULL, terms, &(struct event_encoding){0});
}

static enum event_error_kind parse_on_absent_pmu(const struct parser *parser, const char *name,
                                                 const char *terms)
{
    bool core = in_families(name, core_families);
    if (!core && !in_families(name, other_families)) {
        struct suggestion suggestion = {.typed = name};
        for (struct pmu_walk walk = {0}; pmu_next(&walk);)
            suggest_offer(&suggestion, walk.pmu.name);
        suggest_offer(&suggestion, "cpu");
        return parser_fail_near(parser, EVENT_ERROR_UNKNOWN_PMU, "there is no such PMU", &suggestion,
                                "/sys/bus/event_source/devices has this machine's");
    }
    if (core)
        parser_lack_hardware(parser, WARN_NO_SUCH_PMU, name);
    else
        event_set_unavailable(parser->event, WARN_NO_SUCH_PMU, name);
    return fields_encode(parser, NULL, terms, &(struct event_encoding){0});
}

enum event_error_kind terms_parse(const struct parser *parser, const char *pmu_name, const char *terms)
{
    for (uint32_t core = 0; core < parser->cores->count; core++)
        if (names_core(pmu_name, &parser->cores->pmus[core]))
            return parse_on_cores(parser, pmu_name, terms);

    struct pmu pmu;
    if (!pmu_find(pmu_name, &pmu))
        return parse_on_absent_pmu(parser, pmu_name, terms);
    struct event_encoding encoding;
    enum event_error_kind kind = fields_encode(parser, &pmu, terms, &encoding);
    if (kind == EVENT_OK)
        parser_encode(parser, encoding);
    return kind;
}

/* Sets `*wanted` to NULL if it is that name. */
static void cross_off(void *wanted, const char *name)
{
    const char **alias = wanted;
    if (*alias && strcmp(*alias, name) == 0)
        *alias = NULL;
}

bool terms_find_alias(const struct core_pmus *cores, const char *alias, struct pmu *pmu)
{
    *pmu = (struct pmu){.name = "cpu"};
    for (uint32_t core = 0; core < cores->count; core++)
        if (fields_has_alias(&cores->pmus[core], alias))
            return true;
    const char *wanted = alias;
    for (struct pmu_walk walk = {0}; pmu_next(&walk);) {
        pmu_each_alias(&walk, cross_off, &wanted);
        if (!wanted) {
            *pmu = walk.pmu;
            return true;
        }
    }
    return fields_is_known_alias(alias);
}

bool terms_encode_alias(const struct pmu *pmu, const char *alias, struct event_encoding *encoding)
{
    struct event event = {0};
    struct event_error error;
    struct parser parser = {.text = alias, .cores = &(struct core_pmus){0}, .event = &event, .error = &error};
    return fields_has_alias(pmu, alias) && fields_encode(&parser, pmu, alias, encoding) == EVENT_OK;
}

struct alias_walk {
    name_visitor *visit;
    void *context;
    const struct pmu *pmu;
};

static void visit_alias(void *context, const char *alias)
{
    const struct alias_walk *walk = context;
    char name[EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%s/%s/", walk->pmu->name, alias);
    walk->visit(walk->context, name);
}

void terms_each_alias(name_visitor *visit, void *context)
{
    for (struct pmu_walk walk = {0}; pmu_next(&walk);)
        pmu_each_alias(&walk, visit_alias, &(struct alias_walk){visit, context, &walk.pmu});
}
