#include "analysis/load/load.h"

#include <stdlib.h>

#include "analysis/estimate/estimate.h"
#include "analysis/estimate/rotation_warnings.h"
#include "analysis/estimate/uncounted_dispatches.h"
#include "analysis/fold/fold.h"
#include "analysis/fold/misuse.h"
#include "analysis/load/health.h"
#include "analysis/load/phases.h"
#include "analysis/load/wall.h"
#include "base/warnings/codes.h"

/* A few hosts are best read together, so that their ranks are in order. Many are best kept within the cache.
 */
#define FEW_HOSTS 16
#define PART_NODES_OF_FEW 65536
#define PART_NODES 1024

#define EVENTS_NAMED 12

struct loading {
    struct profile *profile;
    struct host_queue *queue;
    bool skips_ledgers;
    struct health health;
    struct misuses misuses;
};

static void count_spans(struct profile *profile)
{
    struct name_list open = {0};
    bool *listed = heap_zeroed(profile->units.strings.count, sizeof *listed);
    VECTOR_EACH(node, &profile->tree.nodes) {
        if (!node->depth || node->calls <= 0 || node->kind == SPAN_ASSIST)
            continue;
        /* The fold has counted the others, of which one can be a call in several phases. */
        if (node->kind == SPAN_ASYNC || node->kind == SPAN_ASYNC_OPEN)
            profile->facts.spans += (uint64_t)node->calls;
        if (node->kind == SPAN_DISPATCH)
            profile->facts.dispatches += (uint64_t)node->calls;
        if ((node->kind != SPAN_OPEN && node->kind != SPAN_ASYNC_OPEN) || listed[node->unit])
            continue;
        listed[node->unit] = true;
        name_list_add(&open, "'%.200s'", profile->units.strings.items[node->unit]);
    }
    if (open.count)
        warnings_add(&profile->warnings, WARN_SPANS_NEVER_ENDED, open.text);
    free(listed);
}

static void warn_of_note(struct profile *profile, const struct metric *first, bool *is_told)
{
    struct name_list names = {.most = EVENTS_NAMED};
    VECTOR_EACH(metric, &profile->metrics) {
        if (metric->available != first->available || strcmp(metric->note, first->note) != 0)
            continue;
        is_told[metric - profile->metrics.items] = true;
        name_list_add(&names, "%s", metric->name);
    }
    warnings_add(&profile->warnings, first->available ? WARN_OF_EVENTS : WARN_EVENTS_UNAVAILABLE, names.text,
                 first->note);
}

static void warn_of_events(struct profile *profile)
{
    bool *is_told = heap_zeroed(profile->metrics.count, sizeof *is_told);
    VECTOR_EACH(metric, &profile->metrics)
        if (metric->note[0] && !is_told[metric - profile->metrics.items])
            warn_of_note(profile, metric, is_told);
    free(is_told);
}

static const char *name_of_host(struct profile *profile, const struct host *host)
{
    const char *name = host->files->name;
    name += text_starts_with(name, LAYOUT_HOST_PREFIX) ? strlen(LAYOUT_HOST_PREFIX) : 0;
    VECTOR_EACH(process, &host->processes)
        name = process->identity.host ? process->identity.host : name;
    return string_set_keep(&profile->facts.hosts, name);
}

static void merge_processes(const struct host_merge *on, enum fold_views view)
{
    VECTOR(struct process_merge) merges = {0};
    uint32_t last_pass = 0;
    VECTOR_EACH(process, &on->host->processes) {
        if (process->identity.job.role != ROLE_PROGRAM)
            continue;
        *VECTOR_PUSH(&merges) = (struct process_merge){.on = on, .process = process};
        last_pass = (uint32_t)max_u64(last_pass, process->schedule.pass);
    }
    for (uint32_t pass = 0; pass <= last_pass; pass++) {
        VECTOR_EACH(merge, &merges) {
            if (merge->process->schedule.pass != pass)
                continue;
            merge_meta(merge);
            wall_add_process(merge);
        }
        VECTOR_EACH(merge, &merges) {
            if (merge->process->schedule.pass != pass)
                continue;
            merge_sums(merge, fold_sums(merge->process, view));
            map_free(&merge->units);
            free(merge->columns);
        }
    }
    free(merges.items);
}

static char *add_host(struct loading *loading)
{
    struct profile *profile = loading->profile;
    char *error = NULL;
    struct host *host = host_queue_next(loading->queue, &error);
    if (host->processes.count || host->summary.damage.strings.count) {
        struct host_merge on = {profile, host, name_of_host(profile, host), .misuses = &loading->misuses};
        on.prefix = heap_format(loading->queue->run.hosts.count > 1 ? "%s:" : "%.0s", on.name);
        VECTOR_EACH(process, &host->processes) {
            on.has_ranks |=
                process->identity.job.rank_plus_one && process->identity.job.role <= ROLE_EXCLUDED;
            if (!on.pid_namespace || process->leads)
                on.pid_namespace = process->identity.pid_namespace;
        }
        on.wall_offset_ns = wall_offset_of_host(host);
        merge_processes(&on, loading->queue->view);
        if (!loading->skips_ledgers)
            merge_ledger(&on);
        health_add_host(&loading->health, &on);
        free(on.prefix);
    }
    return error;
}

static void finish(struct loading *loading)
{
    struct profile *profile = loading->profile;
    estimate_uncounted_dispatches(profile);
    if (!profile->passes.count && profile->by != BY_RANK && profile->by != BY_NODE)
        profile_pass(profile, 0, "");
    for (uint32_t pass = 0; pass < profile->passes.count; pass++) {
        if (profile->by == BY_NOTHING)
            profile_root(profile, pass, "", NULL);
        phases_add_unrecorded_work(profile, pass);
    }
    wall_finish(profile);
    estimates_build(profile);
    warn_of_events(profile);
    health_finish(&loading->health, profile);
    count_spans(profile);
    misuses_report(&loading->misuses, profile);
}

char *profile_load(struct profile *profile, const char *directory, enum grouping by)
{
    profile_start(profile, by);
    if (by == BY_NOTHING)
        profile_root(profile, profile_pass(profile, 0, ""), "", NULL);
    struct host_queue queue;
    struct loading loading = {.profile = profile, .queue = &queue};
    char *error = host_queue_open(&queue, directory, merge_view(by));
    profile->facts.directory = heap_format("%s", directory);
    profile->facts.format_version = queue.run.marker.version;
    while (!error && host_queue_has_more(&queue))
        error = add_host(&loading);
    string_set_add_all(&profile->warnings, &queue.run.left_out);
    host_queue_close(&queue);
    finish(&loading);
    warn_of_rotation(profile);
    return error;
}

void profile_load_part(struct profile *part, const struct profile *whole, enum grouping by, bool with_energy,
                       struct host_queue *queue)
{
    profile_start(part, by);
    for (size_t column = COLUMN_TIME + 1; column < whole->metrics.count; column++)
        profile_metric(part, &whole->metrics.items[column]);
    struct loading loading = {.profile = part, .queue = queue, .skips_ledgers = !with_energy};
    size_t enough = queue->run.hosts.count <= FEW_HOSTS ? PART_NODES_OF_FEW : PART_NODES;
    while (host_queue_has_more(queue) && part->tree.nodes.count < enough)
        free(add_host(&loading));
    finish(&loading);
}
