#include "analysis/load/profile.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/warnings/codes.h"

struct wall_time wall_time_of(const struct interval_set *set, uint64_t spans)
{
    struct covered covered = interval_set_measure(set);
    return (struct wall_time){(set ? set->spans : 0) >= spans, covered.low, covered.likely, covered.high};
}

void profile_start(struct profile *profile, const struct grouping *by)
{
    *profile =
        (struct profile){.by = *by, .facts.complete = true, .tree.column_count = COLUMNS_MAX - METRICS_MAX};
    profile_metric(
        profile, &(struct metric){.name = "time", .generic = "time", .available = true, .is_elapsed = true});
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
    metric_keep_texts(metric, &profile->texts);
    return column;
}

static void widen_pass(struct profile_pass *pass, size_t from, size_t to)
{
    ARRAY_WIDEN(pass->rotates, from, to);
    ARRAY_WIDEN(pass->totals, from, to);
    VECTOR_EACH(phase, &pass->phases)
        ARRAY_WIDEN(phase->totals, from, to);
}

void profile_widen(struct profile *profile)
{
    uint32_t had = profile->tree.column_count - (COLUMNS_MAX - METRICS_MAX);
    tree_insert_columns(&profile->tree, had, (uint32_t)profile->metrics.count - had);
    if (profile->metrics.count <= profile->metric_room)
        return;
    VECTOR_EACH(pass, &profile->passes)
        widen_pass(pass, profile->metric_room, profile->metrics.capacity);
    profile->metric_room = profile->metrics.capacity;
}

uint32_t profile_metric(struct profile *profile, const struct metric *like)
{
    uint32_t column = profile_name_metric(profile, like);
    profile_widen(profile);
    return column;
}

struct phase_totals profile_new_phase(const struct profile *profile, const char *name)
{
    struct phase_totals phase = {name, .totals = heap_zeroed(profile->metric_room, sizeof *phase.totals)};
    phase.totals[COLUMN_TIME].known = true;
    return phase;
}

/* The texts are the profile's own copies, so equal ones have one address. */
static uint32_t add_identity(struct string_set *set, uint32_t number, const char *const *keys, uint32_t count)
{
    char identity[(DIMENSIONS_MAX + 1) * sizeof "0x0123456789abcdef"];
    size_t used = (size_t)snprintf(identity, sizeof identity, "%u", number);
    for (uint32_t place = 0; place < count; place++)
        used += (size_t)snprintf(identity + used, sizeof identity - used, "%p", (const void *)keys[place]);
    return string_set_add(set, identity);
}

/* Fills in the keys of the dimensions that divide the job, or else of the others. Returns false if one has
 * none.
 */
static bool find_keys(struct profile *profile, const struct origin *origin, bool of_job, const char **keys)
{
    for (uint32_t place = 0; place < profile->by.count; place++) {
        if (!(profile->by.keyed[place]->divisions & BY_JOB_PART) == of_job)
            continue;
        AUTO_FREE char *key = grouping_key(&profile->by, place, origin);
        if (!key)
            return false;
        keys[place] = string_set_keep(&profile->texts, key);
    }
    return true;
}

uint32_t profile_pass(struct profile *profile, const struct origin *origin)
{
    struct profile_pass pass = {0};
    find_keys(profile, origin, true, pass.keys);
    uint32_t index = 0;
    /* Earlier passes come first, even if nothing is left of them. */
    for (; pass.number <= origin->pass_number; pass.number++) {
        index = add_identity(&profile->pass_keys, pass.number, pass.keys, profile->by.count);
        if (index < profile->passes.count)
            continue;
        *VECTOR_PUSH(&profile->passes) = pass;
        widen_pass(&profile->passes.items[index], 0, profile->metric_room);
    }
    return index;
}

static uint32_t shown_root(struct profile *profile, uint32_t index, const char *const *keys)
{
    uint32_t shown = add_identity(&profile->shown_keys, 0, keys, profile->by.count);
    if (shown == profile->shown_roots.count)
        *VECTOR_PUSH(&profile->shown_roots) = index;
    return profile->shown_roots.items[shown];
}

/* As "rank 0 (node7), phase stw". The titles are those of `origin`, or else there is one at the end. */
static const char *write_heading(struct profile *profile, struct root *root, const struct origin *origin,
                                 const char *last_title)
{
    AUTO_FREE char *heading = NULL;
    for (uint32_t place = 0; place < profile->by.count; place++) {
        const struct dimension *dimension = profile->by.keyed[place];
        heap_append_format(&heading, ", ", "%s %s", dimension->name, root->keys[place]);
        AUTO_FREE char *title =
            origin && dimension->title && !profile->by.across_runs ? dimension->title(origin) : NULL;
        if (title)
            heap_append_format(&heading, " ", "(%s)", title);
        root->titles[place] = title ? string_set_keep(&profile->texts, title) : NULL;
    }
    if (heading && last_title)
        heap_append_format(&heading, " ", "(%s)", last_title);
    return string_set_keep(&profile->texts, heading ? heading : "");
}

/* `root` has its pass and keys. */
static uint32_t add_root(struct profile *profile, struct root root, const struct origin *origin,
                         const char *title)
{
    uint32_t index = add_identity(&profile->root_keys, root.pass, root.keys, profile->by.count);
    if (index == profile->roots.count) {
        root.node = tree_add_root(&profile->tree);
        /* Threads and processes of two passes are never the same, though their ids may be. */
        bool stays_apart = origin && profile_is_by(profile, BY_PROCESS) && !profile->by.across_runs;
        root.shown_as = stays_apart ? index : shown_root(profile, index, root.keys);
        root.heading = write_heading(profile, &root, origin, title);
        *VECTOR_PUSH(&profile->roots) = root;
        profile->tree.nodes.items[root.node].path = profile->roots.items[root.shown_as].node;
    }
    return profile->roots.items[index].node;
}

uint32_t profile_root(struct profile *profile, const struct origin *origin)
{
    struct root root = {0};
    if (!find_keys(profile, origin, false, root.keys))
        return 0;
    find_keys(profile, origin, true, root.keys);
    root.pass = profile_pass(profile, origin);
    return add_root(profile, root, origin, NULL);
}

uint32_t profile_root_of_pass(struct profile *profile, uint32_t pass, const char *key, const char *title)
{
    struct root root = {.pass = pass};
    const char *const *of_job = profile->passes.items[pass].keys;
    for (uint32_t place = 0; place < profile->by.count; place++)
        root.keys[place] = of_job[place] ? of_job[place] : string_set_keep(&profile->texts, key);
    return add_root(profile, root, NULL, profile_divides_passes(profile) ? title : NULL);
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

void profile_add_idle(struct root *root, uint32_t column, uint64_t count)
{
    event_total_add(VECTOR_AT(&root->idle, column), (struct event_total){true, .count = count});
}

void profile_damaged(struct profile *profile, const char *row, ...)
{
    va_list arguments;
    va_start(arguments, row);
    AUTO_FREE char *warning = warning_vnew(row, arguments);
    va_end(arguments);
    profile->facts.complete = false;
    warnings_add(&profile->warnings, WARN_INCOMPLETE, warning);
}

void profile_drop_indices(struct profile *profile)
{
    map_free(&profile->units.index);
    map_free(&profile->tree.children);
}

void profile_drop_tree(struct profile *profile)
{
    VECTOR_EACH(node, &profile->tree.nodes) {
        if (histogram_memory(&node->durations))
            *VECTOR_PUSH(&profile->durations) = histogram_memory(&node->durations);
        interval_set_free(node->intervals);
    }
    free(profile->tree.nodes.items);
    memset(&profile->tree.nodes, 0, sizeof profile->tree.nodes);
    packed_free(&profile->tree.tallies);
    free(profile->estimates);
    profile->estimates = NULL;
}

void profile_free(struct profile *profile)
{
    facts_free(&profile->facts);
    string_set_free(&profile->warnings);
    free(profile->metrics.items);
    map_free(&profile->metric_index);
    string_set_free(&profile->units);
    VECTOR_EACH(root, &profile->roots)
        free(root->idle.items);
    free(profile->roots.items);
    string_set_free(&profile->root_keys);
    string_set_free(&profile->shown_keys);
    free(profile->shown_roots.items);
    tree_free(&profile->tree);
    sample_profile_free(&profile->samples);
    free(profile->slowest.items);
    string_set_free(&profile->published_phases);
    VECTOR_EACH(memory, &profile->durations)
        free(*memory);
    free(profile->durations.items);
    string_set_free(&profile->texts);
    string_set_free(&profile->inseparable);
    string_set_free(&profile->pass_keys);
    VECTOR_EACH(pass, &profile->passes) {
        VECTOR_EACH(phase, &pass->phases)
            free(phase->totals);
        free(pass->phases.items);
        free(pass->rotates);
        free(pass->totals);
        interval_set_free(pass->lives);
        string_set_free(&pass->phase_names);
    }
    free(profile->passes.items);
    free(profile->estimates);
    *profile = (struct profile){0};
}
