/* Answers a request from a host's summary and the segments after it; or, where the summary lacks the answer,
 * by folding the archived detail again. */
#include "analysis/host/host.h"

#include "analysis/energy/ledger.h"
#include "analysis/samples/join.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* A reader has to start again only if files that it needs are archived under it. */
#define LOAD_TRIES 20
/* What stays missing while nothing else changes is not being archived. */
#define LOAD_TRIES_ALIKE 3

static enum verdict pass_known_readings(void *ledger, struct sampler_block *block)
{
    return block->monotonic_ns <= ((struct ledger *)ledger)->last_reading_ns ? VERDICT_TAKEN : VERDICT_STOP;
}

/* The ledger has outlasted the positions that say what it has taken in. */
static void find_ledgers_place(struct host *host, struct process *process)
{
    process->is_occupied = process->summary->retired;
    if (process->identity.job.role != ROLE_SAMPLER || !process->files)
        return;
    process->summary->sampler_ended |= process->summary->retired;
    VECTOR_EACH(lane, &process->files->lanes)
        run_read_lane(
            process->files, lane, &process_progress(process, lane)->in_ledger, LANE_WITH_TAIL,
            &(struct lane_visitor){.context = &host->summary.ledger, .readings = pass_known_readings});
}

/* From a wall time to the monotonic clock, which starts at 0. */
static uint64_t shift_time(uint64_t wall_ns, uint64_t shift_ns)
{
    int64_t time_ns = (int64_t)(min_u64(wall_ns, INT64_MAX / 2) + shift_ns);
    return time_ns < 0 ? 0 : (uint64_t)time_ns;
}

/* Each pass runs the same command, so each is cut alike. `whole` is the same host, with every process. */
static void set_windows(struct host *host, const struct host *whole, struct interval window)
{
    if (!window.end)
        return;
    uint64_t starts[META_PASSES_MAX] = {0};
    VECTOR_EACH(leader, &whole->processes) {
        uint64_t *start_ns = &starts[leader->schedule.pass];
        if (leader->leads && (!*start_ns || leader->summary->start_ns < *start_ns))
            *start_ns = leader->summary->start_ns;
    }
    VECTOR_EACH(process, &host->processes) {
        uint64_t shift_ns =
            (starts[0] ? excess(starts[process->schedule.pass], starts[0]) : 0) - whole->wall_offset_ns;
        process->window = (struct interval){shift_time(window.start, shift_ns),
                                            max_u64(shift_time(window.end, shift_ns), 1)};
    }
}

/* With `whole`, this host is that one again, read from its detail alone. */
static char *load_once(struct host *host, const struct fold_request *request, const struct host *whole)
{
    struct summary *summary = &host->summary;
    /* In this order, whatever is archived between the two is in the summary. */
    char *error = run_list_processes(host->files);
    string_set_take(&summary->damage, error ? NULL : summary_read(summary, host->files));
    if (whole)
        summary_forget_folds(summary);
    bool starts_afresh = whole || (!summary->processes.count && !summary->is_damaged);
    host_attach(host);
    if (starts_afresh)
        set_windows(host, whole ? whole : host, request->window);
    for (size_t i = 0; summary->is_damaged && !whole && i < host->processes.count; i++)
        find_ledgers_place(host, &host->processes.items[i]);
    summary->ledger.keeps_threads_apart = request->by_thread;
    if (whole || !summary->lacks_ledger)
        ledger_advance(&summary->ledger, &host->processes, host->attached_ns, true);
    if (request->joins_samples)
        samples_join(&host->processes, UINT64_MAX);
    uint64_t blocks = 0;
    VECTOR_EACH(process, &host->processes)
        blocks += excess(process->exit.block_count, process->summary->blocks_read);
    progress_expect(PROGRESS_INNER, blocks);
    fold_processes(host->processes.items, host->processes.count, request);
    VECTOR_EACH(process, &host->processes)
        host->vanished |= process->files && process->files->vanished;
    return error;
}

/* What it has missed is no damage. */
static void give_up_on_archiver(struct host *host)
{
    VECTOR_EACH(process, &host->processes) {
        if (!process->files || !process->files->vanished)
            continue;
        string_set_free(&process->damage);
        string_set_free(&process->summary->damage);
        warnings_add(&process->damage, WARN_ARCHIVED_WHILE_READ, process->files->name);
    }
}

static char *load(struct host *host, const struct fold_request *request, const struct host *whole)
{
    char *error = load_once(host, request, whole);
    int tries_alike = 1;
    for (int tries = 1; !error && host->vanished && tries < LOAD_TRIES && tries_alike < LOAD_TRIES_ALIKE;
         tries++) {
        uint64_t signature = run_listing_signature(host->files);
        host_free(host);
        error = load_once(host, request, whole);
        tries_alike = signature == run_listing_signature(host->files) ? tries_alike + 1 : 1;
    }
    if (host->vanished && tries_alike < LOAD_TRIES_ALIKE)
        give_up_on_archiver(host);
    return error;
}

static bool lacks_threads(const struct process *process, const struct fold_request *request)
{
    VECTOR_EACH(root, &process->sums->roots)
        if (request->by_thread && request->by_phase && !root->tid && !root->device)
            return true;
    return request->by_thread && process->sums->has_merged_threads;
}

static bool ledger_lacks_threads(const struct host *host, const struct fold_request *request)
{
    return request->by_thread && ledger_has_merged_threads(&host->summary.ledger);
}

/* Samples whose sums were lost need the spans of all processes, and not only of those whose sums were too. */
static bool lacks_join(const struct process *process, const struct fold_request *request)
{
    return request->joins_samples && process->identity.job.role == ROLE_STACK_SAMPLER && process->files &&
           process->files->lanes.count && process->files->lanes.items->salvaged.count;
}

static bool lacks_answer(const struct process *process, const struct fold_request *request)
{
    return (request->window.end && !process->window.end) || process->sums->slowest.limit < request->slowest ||
           lacks_threads(process, request) || lacks_join(process, request);
}

/* The same host, read from its detail alone. */
struct refold {
    struct run_host files;
    struct host host;
    struct map places; /* by summary_key(): a process's index plus 1 */
    bool lacks_spans;
    bool lacks_readings;
};

static uint64_t key_of(const struct process *process)
{
    return summary_key(process->summary->name, process->summary->start_ns);
}

/* Returns NULL if the detail has nothing of it. */
static struct process *refolded(const struct refold *refold, const struct process *process)
{
    uint32_t place = map_get(&refold->places, key_of(process));
    return place ? &refold->host.processes.items[place - 1] : NULL;
}

static uint64_t blocks_passed(const struct process *process, const struct lane_progress *lane)
{
    enum process_role role = process->identity.job.role;
    return (role == ROLE_SAMPLER         ? lane->in_ledger
            : role == ROLE_STACK_SAMPLER ? lane->in_samples
                                         : lane->folded)
        .sequence;
}

/* The refold came second, so whatever it has less of is gone. */
static void find_losses(struct host *host, struct refold *refold, const struct process *process)
{
    struct process *again = refolded(refold, process);
    refold->lacks_spans |= (again ? again->summary->blocks_read : 0) < process->summary->blocks_read;
    uint64_t until_ns = again && again->files ? again->files->whole_from_ns : 0;
    uint64_t end_ns = process->exited
                          ? process->exit.monotonic_ns
                          : max_u64(process->summary->last_ns, host->summary.ledger.last_reading_ns);
    VECTOR_EACH(lane, &process->summary->lanes) {
        uint64_t found =
            again ? blocks_passed(again, process_progress(again, &(struct run_lane){.number = lane->number}))
                  : 0;
        if (found < blocks_passed(process, lane))
            until_ns = max_u64(until_ns, lane->last_ns ? lane->last_ns : end_ns);
    }
    refold->lacks_spans |= until_ns && process->identity.job.role == ROLE_PROGRAM;
    refold->lacks_readings |= until_ns && process->identity.job.role == ROLE_SAMPLER;
    if (process->window.end && until_ns > process->window.start)
        host->detail_from_ns = max_u64(host->detail_from_ns, until_ns + host->wall_offset_ns);
}

/* Totals of only what is left of the detail are of no use, except to a window. */
static void take_answer(struct host *host, const struct refold *refold, struct process *process,
                        const struct fold_request *request)
{
    struct process *again = refolded(refold, process);
    if (request->window.end || lacks_join(process, request)) {
        sample_sums_free(&process->summary->samples);
        if (again) {
            process->summary->samples = again->summary->samples;
            again->summary->samples = (struct sample_sums){0};
        }
    }
    if (!request->window.end && refold->lacks_spans) {
        bool lacks_slowest = process->sums->slowest.limit < request->slowest;
        bool lacks_roots = lacks_threads(process, request);
        *(process->sums->has_merged_threads ? &host->lacks_ended_threads : &host->lacks_threads_by_phase) |=
            lacks_roots;
        host->may_lack_slowest |= lacks_slowest;
        if (again && lacks_slowest && !lacks_roots)
            fold_add_slowest(process, again->sums, request->by_phase);
        return;
    }
    sums_free(process->sums);
    if (!again)
        return;
    *process->sums = *again->sums;
    *again->sums = (struct sums){0};
    string_set_add_all(&process->damage, &again->damage);
    if (refold->lacks_spans)
        string_set_add_all(&process->damage, &again->summary->damage);
}

static char *answer_from_detail(struct host *host, const struct fold_request *request)
{
    struct refold refold = {.files = {.directory = host->files->directory, .name = host->files->name}};
    refold.host = (struct host){.files = &refold.files, .run_id = host->run_id, .reads_detail = true};
    char *error = load(&refold.host, request, host);
    for (uint32_t i = 0; i < refold.host.processes.count; i++)
        map_put(&refold.places, key_of(&refold.host.processes.items[i]), i + 1);
    set_windows(host, host, request->window);
    VECTOR_EACH(process, &host->processes)
        if (request->joins_samples || process->identity.job.role != ROLE_STACK_SAMPLER)
            find_losses(host, &refold, process);
    /* A live process may have added names since it was first read. */
    if (!error && host->summary.is_open) {
        host_free(host);
        error = load(host, request, NULL);
        set_windows(host, host, request->window);
    }
    VECTOR_EACH(process, &host->processes)
        if (request->window.end || lacks_answer(process, request))
            take_answer(host, &refold, process, request);
    if (request->window.end || host->summary.lacks_ledger ||
        (ledger_lacks_threads(host, request) && !refold.lacks_spans && !refold.lacks_readings)) {
        ledger_free(&host->summary.ledger);
        host->summary.ledger = refold.host.summary.ledger;
        refold.host.summary.ledger = (struct ledger){0};
    }
    host->lacks_ended_threads |= ledger_lacks_threads(host, request);
    map_free(&refold.places);
    host_free(&refold.host);
    return error;
}

char *host_load(struct host *host, const struct fold_request *request)
{
    char *error = load(host, request, NULL);
    bool needs_detail = host->summary.lacks_ledger || ledger_lacks_threads(host, request);
    VECTOR_EACH(process, &host->processes)
        needs_detail |= lacks_answer(process, request);
    return error || !needs_detail ? error : answer_from_detail(host, request);
}
