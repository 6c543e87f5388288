/* Finds the row or metric of one table that is like that of another, and copies it over if asked.
 * `adding` is the table itself if what it lacks is to be added, and otherwise NULL. */
#include "analysis/query/result.h"

#include <stdlib.h>

#define NOT_FOUND UINT32_MAX

static uint32_t match_group(const struct result *result, struct result *adding, const struct result *from,
                            uint32_t group)
{
    /* Lengths go before the keys, which can hold any character. */
    AUTO_FREE char *identity = heap_copy("", 0);
    for (uint32_t place = 0; place < result->by.count; place++) {
        const char *key = result_key(from, group, result->by.keyed[place]);
        heap_append_format(&identity, "", "%zu:%s", key ? strlen(key) + 1 : 0, key ? key : "");
    }
    uint32_t index = adding ? string_set_add(&adding->group_index, identity)
                            : string_set_find(&result->group_index, identity) - 1;
    if (!adding || index < result->groups.count)
        return index;
    struct result_group *added =
        result_add_group(adding, string_set_keep(&adding->texts, from->groups.items[group].heading));
    for (uint32_t place = 0; place < result->by.count; place++) {
        const char *key = result_key(from, group, result->by.keyed[place]);
        added->keys[place] = key ? string_set_keep(&adding->texts, key) : NULL;
    }
    return index;
}

static uint32_t match_step(const struct result *result, struct result *adding, uint32_t caller,
                           const struct path_step *like)
{
    const char *unit = like->unit;
    uint32_t text = adding ? string_set_add(&adding->texts, unit) : string_set_find(&result->texts, unit) - 1;
    uint64_t key = (uint64_t)caller << 32 | text;
    uint32_t step = map_get(&result->step_index, key);
    if (step || !adding)
        return step ? step : NOT_FOUND;
    struct path_step added = {result->texts.strings.items[text], caller,
                              result->steps.items[caller].depth + 1,
                              like->within ? string_set_keep(&adding->texts, like->within) : NULL};
    step = (uint32_t)result->steps.count;
    *VECTOR_PUSH(&adding->steps) = added;
    map_put(&adding->step_index, key, step);
    return step;
}

/* Forgets the matches with any other table, and all of them if a path that was not found may be there now. */
static uint32_t *matches_with(const struct result *result, bool is_adding, const struct result *from)
{
    struct step_matches *matches = result->step_matches;
    uint32_t *steps = VECTOR_RESERVE(&matches->steps, from->steps.count);
    if (matches->table_id != from->id || (is_adding && matches->has_misses)) {
        memset(steps, 0, matches->steps.capacity * sizeof *steps);
        matches->table_id = from->id;
        matches->has_misses = false;
    }
    return steps;
}

static uint32_t match_path(const struct result *result, struct result *adding, const struct result *from,
                           uint32_t last)
{
    if (adding && !result->step_matches)
        adding->step_matches = heap_zeroed(1, sizeof *adding->step_matches);
    if (adding && !result->steps.count)
        VECTOR_PUSH(&adding->steps)->unit = "";
    const struct path_step *steps = from->steps.items;
    if (!last || !result->step_matches || !result_is_by_path(result))
        return last ? match_step(result, adding, 0, &steps[last]) : 0;
    uint32_t *matches = matches_with(result, adding, from);
    VECTOR(uint32_t) unmatched = {0};
    for (; last && !matches[last]; last = steps[last].caller)
        *VECTOR_PUSH(&unmatched) = last;
    uint32_t step = matches[last];
    while (unmatched.count--) {
        uint32_t next = unmatched.items[unmatched.count];
        step = matches[next] = step == NOT_FOUND ? step : match_step(result, adding, step, &steps[next]);
    }
    free(unmatched.items);
    result->step_matches->has_misses |= step == NOT_FOUND;
    return step;
}

static uint32_t match_row(const struct result *result, struct result *adding, const struct result *from,
                          const struct result_row *like)
{
    uint32_t group = match_group(result, adding, from, like->group);
    uint32_t step = match_path(result, adding, from, like->step);
    if (group == NOT_FOUND || step == NOT_FOUND)
        return NO_ROW;
    /* Only a unit's row has a step and a state, and only ergon's own have another kind. */
    uint64_t key = (uint64_t)step << 32 | group << 2 | (step ? (uint32_t)like->state : (uint32_t)like->kind);
    uint32_t index = map_get(&result->row_index, key) - 1;
    if (index == NO_ROW && adding) {
        index = result_add_row(adding,
                               (struct result_row){like->kind, like->state, group, step, .parent = NO_ROW});
        map_put(&adding->row_index, key, index + 1);
    }
    return index;
}

uint32_t result_take_row(struct result *result, const struct result *from, const struct result_row *like)
{
    return match_row(result, result, from, like);
}

uint32_t result_find_row(const struct result *result, const struct result *from,
                         const struct result_row *like)
{
    return match_row(result, NULL, from, like);
}

/* A custom counter may be called "time", "wall" or "energy". */
uint32_t result_find_like_metric(const struct result *result, const struct metric *metric)
{
    VECTOR_EACH(known, &result->metrics)
        if (known->is_elapsed == metric->is_elapsed && known->is_energy == metric->is_energy &&
            strcmp(known->name, metric->name) == 0)
            return (uint32_t)(known - result->metrics.items);
    return (uint32_t)result->metrics.count;
}

uint32_t result_take_metric(struct result *result, const struct metric *metric)
{
    uint32_t index = result_find_like_metric(result, metric);
    if (index < result->metrics.count)
        return index;
    struct metric *added = VECTOR_PUSH(&result->metrics);
    *added = *metric;
    metric_keep_texts(added, &result->texts);
    result->wall = metric_is_wall(metric) ? index : result->wall;
    return index;
}
