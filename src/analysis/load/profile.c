#include "analysis/load/profile.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/warnings/codes.h"

const char *const grouping_names[] = {"unit", "thread", "phase", "rank", "node", "device", NULL};

const struct metric wall_metric = {
    .name = "wall", .generic = "time", .note = "", .unit = "", .available = true};

struct wall_time wall_time_of(const struct interval_set *set, uint64_t spans)
{
    struct covered covered = interval_set_measure(set);
    return (struct wall_time){(set ? set->spans : 0) >= spans, covered.low, covered.likely, covered.high};
}

void profile_start(struct profile *profile, enum grouping by)
{
    *profile =
        (struct profile){.by = by, .facts.complete = true, .tree.column_count = COLUMNS_MAX - METRICS_MAX};
    profile_metric(profile, &(struct metric){.name = "time", .generic = "time", .available = true});
}

static char *copy_or_empty(const char *text)
{
    return heap_format("%s", text ? text : "");
}

/* Returns the key that such a metric has, or would get. A custom counter may be called "time" or "energy". */
static uint64_t metric_key(const struct profile *profile, const struct metric *like)
{
    uint64_t key = hash_bytes(like->name, strlen(like->name));
    for (uint32_t column; (column = map_get(&profile->metric_index, key)); key++)
        if (strcmp(profile->metrics.items[column].name, like->name) == 0 &&
            profile->metrics.items[column].is_energy == like->is_energy)
            break;
    return key;
}

uint32_t profile_find_metric(const struct profile *profile, const struct metric *like)
{
    uint32_t column = map_get(&profile->metric_index, metric_key(profile, like));
    return column ? column : NO_METRIC;
}

uint32_t profile_name_metric(struct profile *profile, const struct metric *like)
{
    uint64_t key = metric_key(profile, like);
    if (map_get(&profile->metric_index, key))
        return map_get(&profile->metric_index, key);
    uint32_t column = (uint32_t)profile->metrics.count;
    if (column == METRICS_MAX) {
        warnings_add(&profile->warnings, WARN_TOO_MANY_EVENTS, like->name);
        return NO_METRIC;
    }
    if (column != COLUMN_TIME)
        map_put(&profile->metric_index, key, column);
    struct metric *metric = VECTOR_PUSH(&profile->metrics);
    *metric = *like;
    metric->name = copy_or_empty(like->name);
    metric->generic = copy_or_empty(like->generic);
    metric->note = copy_or_empty(like->note);
    metric->unit = copy_or_empty(like->unit);
    return column;
}

static void widen_phase(struct profile_phase *phase, size_t from, size_t to)
{
    ARRAY_WIDEN(phase->is_measured, from, to);
    ARRAY_WIDEN(phase->counts, from, to);
    ARRAY_WIDEN(phase->enabled_ns, from, to);
    ARRAY_WIDEN(phase->missed_ns, from, to);
}

static void free_phase(struct profile_phase *phase)
{
    free(phase->is_measured);
    free(phase->counts);
    free(phase->enabled_ns);
    free(phase->missed_ns);
}

static void widen_pass(struct profile_pass *pass, size_t from, size_t to)
{
    ARRAY_WIDEN(pass->rotates, from, to);
    ARRAY_WIDEN(pass->totals, from, to);
    VECTOR_EACH(phase, &pass->phases)
        widen_phase(phase, from, to);
}

void profile_widen(struct profile *profile)
{
    uint32_t had = profile->tree.column_count - (COLUMNS_MAX - METRICS_MAX);
    tree_insert_columns(&profile->tree, had, (uint32_t)profile->metrics.count - had);
    if (profile->metrics.count <= profile->metric_room)
        return;
    VECTOR_EACH(pass, &profile->passes)
        widen_pass(pass, profile->metric_room, profile->metrics.capacity);
    VECTOR_EACH(phase, &profile->phases)
        widen_phase(phase, profile->metric_room, profile->metrics.capacity);
    profile->metric_room = profile->metrics.capacity;
}

uint32_t profile_metric(struct profile *profile, const struct metric *like)
{
    uint32_t column = profile_name_metric(profile, like);
    profile_widen(profile);
    return column;
}

struct profile_phase profile_new_phase(const struct profile *profile, char *name)
{
    struct profile_phase phase = {0};
    phase.name = name;
    widen_phase(&phase, 0, profile->metric_room);
    phase.is_measured[COLUMN_TIME] = true;
    return phase;
}

/* Returns its number in the set, and where the key is kept. */
static uint32_t add_identity(struct string_set *set, uint32_t number, const char *key, char **kept)
{
    char *identity = heap_format("%u/%s", number, key);
    uint32_t index = string_set_add(set, identity);
    free(identity);
    *kept = strchr(set->strings.items[index], '/') + 1;
    return index;
}

uint32_t profile_pass(struct profile *profile, uint32_t number, const char *key)
{
    key = profile->by == BY_RANK || profile->by == BY_NODE ? key : "";
    uint32_t index = 0;
    /* Earlier passes come first, even if nothing is left of them. */
    for (uint32_t earlier = 0; earlier <= number; earlier++) {
        char *kept = NULL;
        index = add_identity(&profile->pass_keys, earlier, key, &kept);
        if (index < profile->passes.count)
            continue;
        *VECTOR_PUSH(&profile->passes) = (struct profile_pass){.number = earlier, .key = kept};
        widen_pass(&profile->passes.items[index], 0, profile->metric_room);
    }
    return index;
}

/* Threads of two passes are never the same, though their ids may be. */
static uint32_t shown_root(struct profile *profile, uint32_t index, const char *key)
{
    if (profile->by == BY_THREAD)
        return index;
    uint32_t shown = string_set_add(&profile->shown_keys, key);
    if (shown == profile->shown_roots.count)
        *VECTOR_PUSH(&profile->shown_roots) = index;
    return profile->shown_roots.items[shown];
}

uint32_t profile_root(struct profile *profile, uint32_t pass, const char *key, const char *title)
{
    char *kept = NULL;
    uint32_t index = add_identity(&profile->root_keys, pass, profile->by ? key : "", &kept);
    if (index == profile->roots.count) {
        uint32_t node = tree_add_root(&profile->tree);
        uint32_t shown_as = shown_root(profile, index, kept);
        *VECTOR_PUSH(&profile->roots) = (struct root){node, pass, shown_as, .key = kept};
        profile->tree.nodes.items[node].path = profile->roots.items[shown_as].node;
    }
    struct root *root = &profile->roots.items[index];
    if (title) {
        free(root->title);
        root->title = heap_format("%s", title);
    }
    return root->node;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level, since a path's own node needs no other */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t unit, enum span_kind kind)
{
    struct tree *tree = &profile->tree;
    uint32_t child = map_get(&tree->children, tree_key(parent, unit, kind));
    if (child)
        return child;
    uint32_t parent_path = tree->nodes.items[parent].path;
    uint32_t path = kind == SPAN_FINISHED && parent_path == parent
                        ? 0
                        : profile_child(profile, parent_path, unit, SPAN_FINISHED);
    child = tree_add_child(tree, parent, unit, kind);
    tree->nodes.items[child].path = path ? path : child;
    return child;
}

void profile_add_idle(struct root *root, uint32_t column, uint64_t amount)
{
    if (!root->idle.count)
        VECTOR_PUSH(&root->idle)->column = COLUMN_TIME;
    size_t i = 0;
    while (i < root->idle.count && root->idle.items[i].column != column)
        i++;
    if (i == root->idle.count)
        VECTOR_PUSH(&root->idle)->column = column;
    root->idle.items[i].amount += amount;
}

void profile_damaged(struct profile *profile, const char *warning)
{
    profile->facts.complete = false;
    warnings_add(&profile->warnings, WARN_INCOMPLETE, warning);
}

void profile_take_damage(struct profile *profile, char *warning)
{
    if (warning)
        profile_damaged(profile, warning);
    free(warning);
}

void profile_free(struct profile *profile)
{
    free(profile->facts.directory);
    VECTOR_EACH(argument, &profile->facts.command)
        free(*argument);
    free(profile->facts.command.items);
    string_set_free(&profile->facts.hosts);
    free(profile->facts.machines.items);
    string_set_free(&profile->facts.machine_names);
    string_set_free(&profile->warnings);
    VECTOR_EACH(metric, &profile->metrics) {
        free(metric->name);
        free(metric->generic);
        free(metric->note);
        free(metric->unit);
    }
    free(profile->metrics.items);
    map_free(&profile->metric_index);
    string_set_free(&profile->units);
    VECTOR_EACH(root, &profile->roots) {
        free(root->title);
        free(root->idle.items);
    }
    free(profile->roots.items);
    string_set_free(&profile->root_keys);
    string_set_free(&profile->shown_keys);
    free(profile->shown_roots.items);
    tree_free(&profile->tree);
    free(profile->facts.ranks.items);
    free(profile->telemetry.items);
    string_set_free(&profile->texts);
    string_set_free(&profile->inseparable);
    string_set_free(&profile->pass_keys);
    VECTOR_EACH(pass, &profile->passes) {
        VECTOR_EACH(phase, &pass->phases)
            free_phase(phase);
        free(pass->phases.items);
        free(pass->rotates);
        free(pass->totals);
        interval_set_free(pass->lives);
        string_set_free(&pass->phase_names);
    }
    free(profile->passes.items);
    VECTOR_EACH(phase, &profile->phases)
        free_phase(phase);
    free(profile->phases.items);
    free(profile->estimates);
    *profile = (struct profile){0};
}
