/* The run's command, machines and warnings. */
#include "base/warnings/list.h"
#include "output/html/parts.h"
#include "output/report/json_run.h"

#define LIST_MAX 256

static json_t *describe_list(char *const *texts, size_t count, size_t most)
{
    json_t *items = json_array();
    for (size_t i = 0; i < count && i < most; i++)
        json_array_append_new(items, html_text(texts[i]));
    return json_pack("{s:o, s:o}", "items", items, "count", number_value(true, count));
}

static json_t *describe_set(const struct string_set *set, size_t most)
{
    return describe_list(set->strings.items, set->strings.count, most);
}

static json_t *describe_warnings(const struct string_set *warnings, size_t most)
{
    json_t *items = json_array();
    for (size_t i = 0; i < warnings->strings.count && i < most; i++) {
        json_t *item = warning_value(warnings->strings.items[i]);
        AUTO_FREE char *words = warning_words(warnings->strings.items[i]);
        json_object_set_new(item, "text", html_text(words));
        json_array_append_new(items, item);
    }
    return json_pack("{s:o, s:o}", "items", items, "count", number_value(true, warnings->strings.count));
}

/* The JSON report's description, with each list cut short. */
static json_t *build_run(const void *context, size_t most)
{
    const struct result *units = context;
    const struct run_facts *facts = &units->facts;
    json_t *run = describe_run(units);
    json_object_del(run, "events");
    json_object_del(run, "phases");
    json_object_del(run, "passes");
    json_t *ranks = json_object_get(run, "ranks");
    for (void *state = json_object_iter(ranks); state; state = json_object_iter_next(ranks, state))
        if (json_is_array(json_object_iter_value(state)))
            json_object_iter_set_new(ranks, state,
                                     number_value(true, json_array_size(json_object_iter_value(state))));
    json_object_set_new(run, "version", json_string(ERGON_VERSION));
    json_object_set_new(run, "directory", html_text(facts->directory));
    json_object_set_new(run, "command", describe_list(facts->command.items, facts->command.count, most));
    json_object_set_new(run, "hosts", describe_set(&facts->hosts, most));
    json_object_set_new(run, "warnings", describe_warnings(&units->warnings, most));
    /* A run that was imported has only its architecture. */
    const struct string_set *machines = facts->machines.count ? &facts->machine_names : &facts->architectures;
    json_object_set_new(run, "machines", describe_set(machines, most));
    json_object_set_new(run, "devices", describe_set(&facts->device_models, most));
    return run;
}

json_t *html_run(const struct result *units)
{
    return html_fit(build_run, units, LIST_MAX, RUN_BYTES);
}
