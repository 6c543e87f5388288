#include "analysis/load/load.h"

#include <stdlib.h>

#include "analysis/load/health.h"
#include "base/warnings/codes.h"

/* A few hosts are best read together, so that their ranks are in order. Many are best kept within the cache.
 */
#define FEW_HOSTS 16
#define PART_NODES_OF_FEW 65536
#define PART_NODES 1024

/* The legend counts any, and a warning tells of more than one in so many. */
#define LOST_SAMPLES_TOLD 20

struct loading {
    struct profile *profile;
    struct host_queue *queue;
    struct health health;
    struct misuses misuses;
};

static void count_spans(struct profile *profile)
{
    struct name_list open = {0};
    AUTO_FREE bool *listed = heap_zeroed(profile->units.strings.count, sizeof *listed);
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
}

static void warn_of_note(struct profile *profile, const struct metric *first, bool *is_told)
{
    struct name_list names = {.most = NAME_LIST_EVENTS};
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
    AUTO_FREE bool *is_told = heap_zeroed(profile->metrics.count, sizeof *is_told);
    VECTOR_EACH(metric, &profile->metrics)
        if (metric->note[0] && !is_told[metric - profile->metrics.items])
            warn_of_note(profile, metric, is_told);
}

static const char *name_of_host(struct profile *profile, const struct host *host)
{
    const char *name = host->files->name;
    name += text_starts_with(name, LAYOUT_HOST_PREFIX) ? strlen(LAYOUT_HOST_PREFIX) : 0;
    VECTOR_EACH(process, &host->processes)
        name = process->identity.host ? process->identity.host : name;
    return string_set_keep(&profile->facts.hosts, name);
}

static void merge_processes(const struct host_merge *on)
{
    VECTOR(struct process_merge) merges = {0};
    uint32_t last_pass = 0;
    VECTOR_EACH(process, &on->host->processes) {
        if (process->identity.job.role != ROLE_PROGRAM)
            continue;
        *VECTOR_PUSH(&merges) = (struct process_merge){.on = on, .process = process};
        merge_name_threads(on, process);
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
            merge_sums(merge);
            free(merge->units.items);
            free(merge->columns);
        }
    }
    free(merges.items);
}

static void warn_of_detail(const struct host_merge *on)
{
    struct profile *profile = on->profile;
    const struct host *host = on->host;
    uint64_t from_ms = excess(host->detail_from_ns, profile->command_start_ns) / NS_PER_MS + 1;
    if (host->detail_from_ns)
        profile->detail_from_ns = max_u64(profile->detail_from_ns, from_ms * NS_PER_MS);
    if (host->may_lack_slowest)
        warnings_add(&profile->warnings, WARN_SLOWEST_LACKS_DETAIL);
    if (host->lacks_ended_threads)
        warnings_add(&profile->warnings, WARN_ENDED_THREADS_MERGED);
    if (host->lacks_threads_by_phase)
        warnings_add(&profile->warnings, WARN_THREADS_BY_PHASE_NOT_KEPT);
}

static void add_known(struct string_set *set, const char *text)
{
    if (text && text[0])
        string_set_add(set, text);
}

static void note_hardware(struct run_facts *facts, const struct process *process)
{
    add_known(&facts->architectures, process->identity.machine);
    VECTOR_EACH(device, &process->devices)
        add_known(&facts->device_models, device->name);
    VECTOR_EACH(channel, &process->channels)
        add_known(&facts->device_models, channel->model);
}

static char *add_host(struct loading *loading)
{
    struct profile *profile = loading->profile;
    char *error = NULL;
    struct host *host = host_queue_next(loading->queue, &error);
    if (host->processes.count || host->summary.damage.strings.count) {
        struct host_merge on = {profile, host, name_of_host(profile, host), .misuses = &loading->misuses,
                                .thread_names = &(struct map){0}};
        on.prefix = heap_format(loading->queue->run.hosts.count > 1 ? "%s:" : "%.0s", on.name);
        VECTOR_EACH(process, &host->processes) {
            note_hardware(&profile->facts, process);
            profile->facts.has_stack_sampler |= process->identity.job.role == ROLE_STACK_SAMPLER;
            on.has_ranks |=
                process->identity.job.rank_plus_one && process->identity.job.role <= ROLE_EXCLUDED;
            if (!on.pid_namespace || process->leads)
                on.pid_namespace = process->identity.pid_namespace;
        }
        merge_processes(&on);
        merge_ledger(&on);
        if (profile->reads_samples)
            merge_samples(&on);
        health_add_host(&loading->health, &on);
        warn_of_detail(&on);
        map_free(on.thread_names);
        free(on.prefix);
    }
    return error;
}

static enum coverage coverage_of(const struct profile *profile, uint32_t column)
{
    if (!(profile->metrics.items[column].sources & ~(1U << SOURCE_CALLBACK)))
        return COVERS_ITS_OWN;
    VECTOR_EACH(root, &profile->roots) {
        const struct command_total *total = &profile->passes.items[root->pass].totals[column];
        if (profile_tallies(profile, root->node)[column].measured && total->is_from_phases)
            return total->sum.known ? COVERS_PROCESSES : COVERS_THREADS;
        if (profile_tallies(profile, root->node)[column].measured)
            break;
    }
    return COVERS_COMMAND;
}

static void describe_passes(struct profile *profile)
{
    VECTOR_EACH(pass, &profile->passes) {
        *VECTOR_PUSH(&profile->facts.schedules) = pass->schedule;
        profile->facts.paused |= pass->paused;
        for (uint32_t column = 0; column < profile->metrics.count; column++) {
            profile->metrics.items[column].rotates |= pass->rotates[column];
            profile->metrics.items[column].has_total |= pass->totals[column].sum.known;
        }
    }
    for (uint32_t column = COLUMN_TIME + 1; column < profile->metrics.count; column++)
        profile->metrics.items[column].coverage = coverage_of(profile, column);
}

static void finish(struct loading *loading)
{
    struct profile *profile = loading->profile;
    estimate_uncounted_dispatches(profile);
    if (!profile->passes.count && !profile_is_by(profile, BY_JOB_PART))
        profile_pass(profile, &(struct origin){0});
    for (uint32_t pass = 0; pass < profile->passes.count; pass++) {
        if (!profile->by.count)
            profile_root_of_pass(profile, pass, "", NULL);
        phases_add_unrecorded_work(profile, pass);
    }
    if (profile->shows_waits)
        move_negligible_samples_to_other(profile);
    wall_finish(profile);
    describe_passes(profile);
    warn_of_events(profile);
    health_finish(&loading->health, profile);
    count_spans(profile);
    const struct sample_counts *samples = &profile->facts.samples;
    if (samples->lost > samples->on_cpu / LOST_SAMPLES_TOLD)
        warnings_add(&profile->warnings, WARN_SAMPLES_LOST, samples->lost, samples->on_cpu);
    misuses_report(&loading->misuses, &profile->units, &profile->warnings);
}

static void start(struct profile *profile, const struct query *query, uint64_t command_start_ns)
{
    struct grouping of_spans = grouping_without(&query->by, BY_CODE);
    profile_start(profile, &of_spans);
    profile->reads_samples = query_reads_samples(query);
    profile->shows_waits = query_sorts_by_waits(query) && !(query->by.divisions & BY_CODE);
    profile->keeps_all_passes = query->keeps_passes_apart;
    profile->command_start_ns = command_start_ns;
    profile->has_window = query_has_window(query);
    profile->lists_spans = query->slowest;
    profile->facts.has_phase_totals = profile_is_by(profile, BY_PHASE) && !profile->has_window &&
                                      !profile_is_by(profile, BY_PROCESS | BY_DEVICE);
}

char *load_open_queue(struct host_queue *queue, const struct profile *whole, const struct query *query)
{
    unsigned divisions = query->by.divisions;
    struct fold_request fold = {.by_phase = divisions & BY_PHASE,
                                .by_thread = divisions & BY_THREAD,
                                .slowest = (uint32_t)min_u64(query->slowest, UINT32_MAX),
                                .joins_samples = query_reads_samples(query)};
    if (whole->has_window)
        fold.window = (struct interval){whole->command_start_ns + query->from_ns,
                                        query->to_ns ? whole->command_start_ns + query->to_ns : INT64_MAX};
    return host_queue_start(queue, whole->facts.directory, fold);
}

char *profile_load(struct profile *profile, const char *directory, const struct query *query)
{
    start(profile, query, query_has_window(query) || query->slowest ? run_command_start(directory) : 0);
    profile->facts.directory = heap_format("%s", directory);
    if (!profile->by.count)
        profile_root(profile, &(struct origin){0});
    struct host_queue queue;
    struct loading loading = {.profile = profile, .queue = &queue};
    char *error = load_open_queue(&queue, profile, query);
    profile->facts.format_version = queue.run.marker.version;
    while (!error && host_queue_has_more(&queue))
        error = add_host(&loading);
    string_set_add_all(&profile->warnings, &queue.run.left_out);
    host_queue_close(&queue);
    finish(&loading);
    return error;
}

void profile_load_part(struct profile *part, const struct profile *whole, const struct query *query,
                       struct host_queue *queue)
{
    start(part, query, whole->command_start_ns);
    for (size_t column = COLUMN_TIME + 1; column < whole->metrics.count; column++)
        profile_name_metric(part, &whole->metrics.items[column]);
    profile_widen(part);
    struct loading loading = {.profile = part, .queue = queue};
    size_t enough = queue->run.hosts.count <= FEW_HOSTS ? PART_NODES_OF_FEW : PART_NODES;
    while (host_queue_has_more(queue) && part->tree.nodes.count < enough)
        free(add_host(&loading));
    finish(&loading);
}
