#include "analysis/query/code_rows.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/query/rows.h"
#include "base/hash.h"

#define Z_95 1.96

struct building {
    struct code_rows *code;
    const struct sample_profile *samples;
    struct result *result;
    bool by_line;
    bool has_unit_key;
    bool has_function_key;
    const char **unit_keys; /* by path, once needed */
    uint32_t *steps;        /* by stack */
    uint32_t path_steps;    /* a path's step is its number plus this */
    struct map step_index;
    struct map group_index;
    struct map row_index;
};

struct metric sampled_metric(enum sampled_metric which)
{
    static const char *const names[][2] = {
        {"task-clock", "task-clock"}, {OFF_CPU_METRIC, "blocked-time"}, {CPU_WAIT_METRIC, "runnable-time"}};
    return (struct metric){names[which][0],   names[which][1],           "", "",
                           .available = true, .coverage = COVERS_COMMAND};
}

/* Byar's bound for the mean of a Poisson count. Samples at steadier times than those vary less. */
static double poisson_bound(double count, double z)
{
    return count > 0 ? count * pow(fmax(1 - 1 / (9 * count) + z / (3 * sqrt(count)), 0), 3) : 0;
}

static struct interval interval_of(const struct sample_tally *tally, const struct sample_tally *all)
{
    const struct sample_tally *weighed = tally->ns ? tally : all;
    double weight = fmax(weighed->squares / fmax((double)weighed->ns, 1), weighed->ns != 0);
    double count = weight > 0 ? (double)tally->ns / weight : 0;
    return (struct interval){(uint64_t)fmin(weight * poisson_bound(count, -Z_95), 0x1p62),
                             (uint64_t)fmin(weight * poisson_bound(count + 1, Z_95), 0x1p62)};
}

/* `all` gives the weight of a sample, for the interval of a row that has none. */
static struct figure sampled_figure(const struct sample_tally *total, const struct sample_tally *self,
                                    const struct sample_tally *all)
{
    struct interval range = interval_of(total, all);
    return (struct figure){.method = METHOD_SAMPLED,
                           .has_self = true,
                           .has_interval = range.end,
                           .has_self_margin = self->ns,
                           .measured = total->count,
                           .total = total->ns,
                           .self = self->ns,
                           .low = range.start,
                           .high = range.end,
                           .self_margin = excess(interval_of(self, all).end, self->ns)};
}

/* What a row has of that time may be another's, and the rest may be its own. */
static void allow_for_unplaced(struct figure *figure, const struct code_row *sums,
                               const struct sample_profile *samples)
{
    uint64_t rest_ns = samples->unplaced_ns - sums->unplaced_ns;
    figure->high += rest_ns;
    figure->self_margin += rest_ns;
    if (figure->total < samples->all[SAMPLED_CPU].ns)
        figure->low = excess(figure->low, sums->unplaced_ns);
}

struct figure code_rows_figure(const struct code_rows *code, uint32_t row, uint32_t metric)
{
    const struct code_row *sums = &code->rows.items[row];
    if (metric == SAMPLED_METRIC_COUNT)
        return sums->wall ? wall_figure(sums->wall, 1, 1) : (struct figure){.is_absent = true};
    const struct sample_tally *all = code->profile->samples.all;
    struct figure figure = sampled_figure(&sums->total[metric], &sums->self[metric],
                                          &all[all[metric].count ? metric : SAMPLED_CPU]);
    if (metric == SAMPLED_CPU)
        allow_for_unplaced(&figure, sums, &code->profile->samples);
    return figure;
}

static uint32_t add_row(struct building *building, struct result_row row)
{
    (void)VECTOR_PUSH(&building->code->rows);
    return result_add_row(building->result, row);
}

/* `unit` and `function` are texts of which equal ones have one address, or NULL. */
static uint32_t group_of(struct building *building, uint32_t root, const char *unit, const char *function)
{
    struct result *result = building->result;
    const uintptr_t ids[] = {root, (uintptr_t)unit, (uintptr_t)function};
    uint32_t number = map_number(&building->group_index, hash_bytes(ids, sizeof ids));
    if (number < result->groups.count)
        return number;
    const struct root *about = &building->code->profile->roots.items[root];
    struct result_group *group = result_add_group(result, "");
    AUTO_FREE char *heading = about->heading[0] ? heap_copy(about->heading, SIZE_MAX) : NULL;
    bool is_whole = !function && (!unit || strcmp(unit, ALL_KEY) == 0);
    for (uint32_t place = 0; place < result->by.count; place++) {
        const struct dimension *dimension = result->by.keyed[place];
        const char *key = dimension->divisions & BY_FUNCTION ? function : unit;
        group->keys[place] = !dimension_keys_samples(dimension) ? about->keys[place] : key ? key : ALL_KEY;
        group->titles[place] = about->titles[place];
        if (dimension_keys_samples(dimension))
            heap_append_format(&heading, ", ", "%s %s", dimension->name, group->keys[place]);
    }
    group->heading = string_set_keep(&result->texts, heading ? heading : "");
    uint32_t all = add_row(building, (struct result_row){ROW_ALL, .group = number, .parent = NO_ROW});
    building->code->rows.items[all].wall = is_whole ? &about->wall : NULL;
    return number;
}

static const char *unit_key(struct building *building, uint32_t path)
{
    if (!building->has_unit_key || building->unit_keys[path])
        return building->unit_keys[path];
    bool whole_path = building->result->by.divisions & BY_SPAN_PATH;
    const struct trie_node *paths = building->samples->paths.nodes.items;
    VECTOR(const char *) units = {0};
    for (uint32_t step = path; step; step = whole_path ? paths[step].parent : 0)
        *VECTOR_PUSH(&units) = building->code->profile->units.strings.items[paths[step].value];
    AUTO_FREE char *name = path_name(units.items, units.count, whole_path, SPANS_ENDED);
    free(units.items);
    return building->unit_keys[path] = string_set_keep(&building->result->texts, path ? name : OUTSIDE_KEY);
}

/* A stack's caller has a lower number, so its step is there already. */
static void add_steps(struct building *building)
{
    struct result *result = building->result;
    const struct trie *stacks = &building->samples->stacks;
    VECTOR_PUSH(&result->steps)->unit = "";
    for (uint32_t stack = 1; stack < stacks->nodes.count; stack++) {
        const struct code_place *place = &building->samples->places.items[stacks->nodes.items[stack].value];
        uint32_t caller = result_is_by_path(result) ? building->steps[stacks->nodes.items[stack].parent] : 0;
        struct path_step step = {
            building->by_line ? place->line : place->function, caller, result->steps.items[caller].depth + 1,
            building->by_line && place->line != place->function && !building->has_function_key
                ? place->function
                : place->library};
        const uintptr_t ids[] = {caller, (uintptr_t)step.unit};
        building->steps[stack] = map_number(&building->step_index, hash_bytes(ids, sizeof ids)) + 1;
        if (building->steps[stack] == result->steps.count)
            *VECTOR_PUSH(&result->steps) = step;
        else if (result->steps.items[building->steps[stack]].within != step.within)
            result->steps.items[building->steps[stack]].within = "[several]";
    }
}

static void add_path_steps(struct building *building)
{
    struct result *result = building->result;
    const struct trie *paths = &building->samples->paths;
    building->path_steps = (uint32_t)result->steps.count - 1;
    for (uint32_t path = 1; building->has_unit_key && path < paths->nodes.count; path++) {
        struct trie_node node = paths->nodes.items[path];
        uint32_t caller =
            node.parent && result->by.divisions & BY_SPAN_PATH ? building->path_steps + node.parent : 0;
        struct path_step step = {building->code->profile->units.strings.items[node.value], caller,
                                 .depth = result->steps.items[caller].depth + 1};
        *VECTOR_PUSH(&result->steps) = step;
    }
}

void code_row_add(struct code_row *sums, const struct sample_entry *entry, bool is_self)
{
    for (size_t metric = 0; metric < SAMPLED_METRIC_COUNT && sums->last_entry != entry; metric++) {
        sample_tally_add(&sums->total[metric], &entry->tallies[metric]);
        if (is_self)
            sample_tally_add(&sums->self[metric], &entry->tallies[metric]);
    }
    sums->unplaced_ns += sums->last_entry != entry ? entry->unplaced_ns : 0;
    sums->last_entry = entry;
}

static uint32_t row_of(struct building *building, uint32_t group, uint32_t step)
{
    uint64_t key = (uint64_t)group << 32 | step;
    uint32_t row = map_get(&building->row_index, key) - 1;
    if (row == NO_ROW) {
        row = add_row(building, (struct result_row){.group = group, step, .parent = NO_ROW});
        map_put(&building->row_index, key, row + 1);
    }
    return row;
}

static void add_to_all(struct building *building, uint32_t group, const struct sample_entry *entry)
{
    code_row_add(&building->code->rows.items[building->result->groups.items[group].all], entry, false);
}

static bool is_of_c_library(const struct code_place *place)
{
    static const char *const prefixes[] = {"libc.so", "libc-2.", "libpthread", "ld-musl"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (text_starts_with(place->library, prefixes[i]))
            return true;
    return false;
}

static void add_stack(struct building *building, const struct sample_entry *entry)
{
    const struct trie_node *stacks = building->samples->stacks.nodes.items;
    const char *unit = unit_key(building, entry->path);
    if (building->has_unit_key || building->has_function_key)
        add_to_all(building, group_of(building, entry->root, unit ? ALL_KEY : NULL, NULL), entry);
    uint32_t group = NO_ROW;
    uint64_t waited_ns = entry->tallies[SAMPLED_OFF_CPU].ns;
    for (uint32_t stack = entry->stack, callee = NO_ROW; stack; stack = stacks[stack].parent) {
        const char *function =
            building->has_function_key ? building->samples->places.items[stacks[stack].value].function : NULL;
        if (group == NO_ROW || function)
            add_to_all(building, group = group_of(building, entry->root, unit, function), entry);
        if (unit && entry->path)
            building->result->groups.items[group].spans_step = building->path_steps + entry->path;
        uint32_t row = row_of(building, group, building->steps[stack]);
        code_row_add(&building->code->rows.items[row], entry, callee == NO_ROW);
        if (callee != NO_ROW && result_is_by_path(building->result))
            building->result->rows.items[callee].parent = row;
        callee = row;
        if (waited_ns && !is_of_c_library(&building->samples->places.items[stacks[stack].value])) {
            building->result->rows.items[row].waited_ns += waited_ns;
            waited_ns = 0;
        }
    }
}

void code_rows_build(struct code_rows *code, const struct profile *profile, struct result *result)
{
    const struct sample_profile *samples = &profile->samples;
    unsigned divisions = result->by.divisions;
    AUTO_FREE const char **unit_keys = heap_zeroed(samples->paths.nodes.count + 1, sizeof *unit_keys);
    AUTO_FREE uint32_t *steps = heap_zeroed(samples->stacks.nodes.count + 1, sizeof *steps);
    struct building building = {code,
                                samples,
                                result,
                                divisions & BY_LINE,
                                divisions & (BY_UNIT | BY_SPAN_PATH),
                                (divisions & BY_CODE) == BY_CODE,
                                unit_keys,
                                .steps = steps};
    *code = (struct code_rows){.profile = profile};
    for (enum sampled_metric metric = 0; metric < SAMPLED_METRIC_COUNT; metric++)
        *VECTOR_PUSH(&result->metrics) = sampled_metric(metric);
    add_steps(&building);
    add_path_steps(&building);
    if (!profile->by.count && !samples->entries.count)
        group_of(&building, 0, NULL, NULL);
    VECTOR_EACH(entry, &samples->entries)
        add_stack(&building, entry);
    map_free(&building.step_index);
    map_free(&building.group_index);
    map_free(&building.row_index);
}
