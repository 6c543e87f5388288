#include "analysis/load/facts.h"

#include <stdlib.h>

void metric_keep_texts(struct metric *metric, struct string_set *texts)
{
    const char **own[] = {&metric->name, &metric->generic, &metric->note, &metric->unit};
    for (size_t i = 0; i < ARRAY_SIZE(own); i++)
        *own[i] = string_set_keep(texts, *own[i] ? *own[i] : "");
}

char *facts_list_ranks(const struct run_facts *facts, enum rank_state state)
{
    char *list = NULL;
    for (size_t first = 0, end = 0; first < facts->ranks.count; first = end) {
        while (end < facts->ranks.count && facts->ranks.items[end] == facts->ranks.items[first])
            end++;
        if (facts->ranks.items[first] != state)
            continue;
        if (list && strlen(list) > 1000) {
            heap_append(&list, ",", "...");
            break;
        }
        heap_append_format(&list, ",", "%zu", first);
        if (end > first + 1)
            heap_append_format(&list, "-", "%zu", end - 1);
    }
    return list;
}

void facts_free(struct run_facts *facts)
{
    free(facts->directory);
    VECTOR_EACH(argument, &facts->command)
        free(*argument);
    free(facts->command.items);
    string_set_free(&facts->hosts);
    free(facts->machines.items);
    string_set_free(&facts->machine_names);
    string_set_free(&facts->architectures);
    string_set_free(&facts->device_models);
    free(facts->ranks.items);
    free(facts->schedules.items);
    VECTOR_EACH(phase, &facts->phases)
        free(phase->totals);
    free(facts->phases.items);
    free(facts->telemetry.items);
}
