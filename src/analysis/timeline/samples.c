/* A host's stack samples. They are sorted by thread and time, with each thread's pauses among them, so that
 * one thread is drawn at a time. */
#include <stdlib.h>

#include "analysis/load/dimensions.h"
#include "analysis/samples/frame_names.h"
#include "analysis/samples/process_index.h"
#include "analysis/samples/process_state.h"
#include "analysis/timeline/stack_slices.h"

struct sampler {
    struct process_index index;
    struct stack_table table;
    VECTOR(uint32_t) threads; /* by the table's id: the timeline's index plus 1, once it is needed */
    VECTOR(uint32_t) names;   /* by frame, once it is needed */
};

/* A process that never called ergon. */
struct sampled_owner {
    struct owner owner;
    struct meta_process identity;
};

struct thread {
    struct owner *owner;
    const struct sampler *sampler;
    struct sampled_thread about; /* its newest names, and its earliest `since_ns` */
    struct interval sampled;     /* all the time that its samples can be drawn in */
};

/* A sorter's record, whose key is the thread and the first time. */
struct item {
    struct sampler *sampler; /* NULL for a pause, which ends at the sample's time */
    struct stack_sample sample;
};

struct timeline_samples {
    const process_list *processes;
    struct sampler *samplers;       /* by process */
    state_changes *unlisted_pauses; /* likewise */
    struct map owner_index;
    VECTOR(struct sampled_owner *) owners;
    struct map thread_index;
    VECTOR(struct thread) threads;
    struct sorter sorter;
};

struct drawing {
    struct drawn_thread thread;
    uint64_t number; /* the thread's index plus 1 */
    struct stack_slices tracks[SAMPLED_TRACK_COUNT];
    struct item pending; /* a pause may yet cut its repeats */
    uint64_t resumed_ns;
    VECTOR(uint32_t) names;
};

void samples_start(struct timeline *timeline, const process_list *processes)
{
    bool has_sampler = false;
    VECTOR_EACH(process, processes)
        has_sampler |= process->identity.job.role == ROLE_STACK_SAMPLER;
    if (!has_sampler)
        return;
    timeline->samples = heap_zeroed(1, sizeof *timeline->samples);
    timeline->samples->processes = processes;
    timeline->samples->samplers = heap_zeroed(processes->count, sizeof(struct sampler));
    timeline->samples->unlisted_pauses = heap_zeroed(processes->count, sizeof(state_changes));
}

/* What a process does before its first call to ergon is drawn in it too. */
static struct owner *owner_of(struct timeline *timeline, const struct sampler *sampler,
                              const struct sampled_thread *thread)
{
    struct timeline_samples *samples = timeline->samples;
    uint64_t next_ns = UINT64_MAX;
    const struct process *process = process_index_at(&sampler->index, thread, thread->since_ns, &next_ns);
    if (next_ns != UINT64_MAX)
        process = process_index_at(&sampler->index, thread, next_ns, &next_ns);
    if (process)
        return &timeline->owners.items[process - samples->processes->items];
    uint64_t key = sampled_thread_key(sampler->index.sampler, thread->pid_namespace, thread->pid, 0);
    uint32_t number = map_number(&samples->owner_index, key);
    if (number == samples->owners.count)
        *VECTOR_PUSH(&samples->owners) = heap_zeroed(1, sizeof(struct sampled_owner));
    struct sampled_owner *found = samples->owners.items[number];
    found->identity = (struct meta_process){.pid = thread->pid,
                                            .program = thread->program[0] ? thread->program : "process",
                                            .job.rank_plus_one = thread->rank_plus_one};
    found->owner.identity = &found->identity;
    found->owner.is_chosen = timeline_has_rank(timeline, thread->rank_plus_one);
    return &found->owner;
}

static uint32_t obtain_thread(struct timeline_samples *samples, struct owner *owner, uint32_t tid)
{
    const uintptr_t ids[] = {(uintptr_t)owner, tid};
    uint32_t index = map_number(&samples->thread_index, hash_bytes(ids, sizeof ids));
    VECTOR_AT(&samples->threads, index)->owner = owner;
    return index;
}

static uint32_t thread_of(struct timeline *timeline, struct sampler *sampler, uint32_t id)
{
    uint32_t *known = VECTOR_AT(&sampler->threads, id < sampler->table.threads.count ? id : 0);
    if (*known)
        return *known - 1;
    struct sampled_thread about = stack_table_thread(&sampler->table, id);
    uint32_t index = obtain_thread(timeline->samples, owner_of(timeline, sampler, &about), about.tid);
    struct thread *thread = &timeline->samples->threads.items[index];
    about.since_ns = thread->sampler ? min_u64(thread->about.since_ns, about.since_ns) : about.since_ns;
    thread->about = about;
    thread->sampler = sampler;
    *known = index + 1;
    return index;
}

/* A time of the timeline, on the host's clock. */
static uint64_t host_time(const struct timeline *timeline, uint64_t time_ns)
{
    __int128 host_ns = (__int128)time_ns - timeline->offset_ns;
    return host_ns < 0 ? 0 : host_ns > INT64_MAX ? INT64_MAX : (uint64_t)host_ns;
}

static uint64_t window_end_ns(const struct timeline *timeline)
{
    return timeline->options->to_ns ? timeline->options->to_ns : UINT64_MAX;
}

enum verdict samples_add_block(struct timeline *timeline, const struct process *process,
                               struct sampler_block *block)
{
    struct timeline_samples *samples = timeline->samples;
    struct sampler *sampler = &samples->samplers[process - samples->processes->items];
    if (!sampler->index.sampler) {
        process_index_build(&sampler->index, samples->processes, process);
        stack_table_read(&sampler->table, &process->summary->meta);
    }
    struct sample_coder coder;
    if (!samples_begin(&coder, block, &sampler->table) && process->still_runs)
        return VERDICT_TAKEN;
    for (struct stack_sample sample; samples_next(&coder, &sample);) {
        sample_take_before(&sample, host_time(timeline, timeline->options->from_ns));
        struct item item = {sampler,
                            sample_take_before(&sample, host_time(timeline, window_end_ns(timeline)))};
        if (!item.sample.weight_ns)
            continue;
        uint32_t thread = thread_of(timeline, sampler, item.sample.thread);
        struct interval *sampled = &samples->threads.items[thread].sampled;
        *sampled = interval_hull(
            *sampled, (struct interval){excess(sample_first_ns(&item.sample), item.sample.weight_ns),
                                        item.sample.time_ns + item.sample.weight_ns});
        if (samples->threads.items[thread].owner->is_chosen)
            sorter_add(&samples->sorter, (struct sorter_key){thread, 2 * sample_first_ns(&item.sample) + 1},
                       &item, sizeof item);
    }
    return coder.codec.in.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

/* It goes before a sample of the same time. */
static void add_pause(struct timeline_samples *samples, uint32_t thread, struct interval pause)
{
    struct item item = {.sample.time_ns = min_u64(pause.end, INT64_MAX)};
    if (pause.start < item.sample.time_ns)
        sorter_add(&samples->sorter, (struct sorter_key){thread, 2 * pause.start}, &item, sizeof item);
}

void samples_add_pause_change(struct timeline *timeline, const struct process *process,
                              struct state_change change)
{
    struct timeline_samples *samples = timeline->samples;
    *VECTOR_PUSH(&samples->unlisted_pauses[process - samples->processes->items]) = change;
}

static void add_pauses(struct timeline_samples *samples, uint32_t index)
{
    const struct thread *thread = &samples->threads.items[index];
    for (struct interval stay = thread->sampled; thread->owner->is_chosen && stay.start < thread->sampled.end;
         stay.start = stay.end) {
        stay.end = UINT64_MAX;
        const struct process *process = process_index_pausing(
            &thread->sampler->index, &thread->sampler->table, &thread->about, stay.start, &stay.end);
        if (process &&
            process_is_paused_at(process, &samples->unlisted_pauses[process - samples->processes->items],
                                 stay.start, &stay.end))
            add_pause(samples, index, stay);
    }
}

static uint32_t name_frame(struct timeline *timeline, struct sampler *sampler, uint32_t id)
{
    uint32_t *name = VECTOR_AT(&sampler->names, id < sampler->table.frames.count ? id : 0);
    if (!*name) {
        struct stack_frame frame = stack_table_frame(&sampler->table, id);
        AUTO_FREE char *function = frame_function(&frame);
        *name = tracks_name(timeline, NAME_OF_SLICE, function);
    }
    return *name;
}

/* A thread that waits for a CPU has no stack in its sample, and stays where it was. */
static void draw_before(struct drawing *drawing, uint64_t time_ns)
{
    static const char *const states[SAMPLE_STATE_COUNT] = {[SAMPLE_RUNNING] = "on-cpu",
                                                           [SAMPLE_BLOCKED] = OFF_CPU_METRIC,
                                                           [SAMPLE_RUNNABLE] = CPU_WAIT_METRIC,
                                                           [SAMPLE_LOST] = "on-cpu"};
    struct timeline *timeline = drawing->thread.timeline;
    struct sampler *sampler = drawing->pending.sampler;
    sample_take_before(&drawing->pending.sample, drawing->resumed_ns);
    struct stack_sample sample = sample_take_before(&drawing->pending.sample, time_ns);
    if (!sampler || !sample.weight_ns)
        return;
    struct interval times = {timeline_time(timeline, sample_first_ns(&sample)),
                             timeline_time(timeline, sample.time_ns)};
    uint32_t state = tracks_name(timeline, NAME_OF_SLICE, states[sample.state]);
    stack_slices_add(&drawing->tracks[SAMPLED_STATES], times, sample.weight_ns, &state, 1);

    drawing->names.count = 0;
    for (uint32_t id = sample.stack; id && id < sampler->table.stacks.count;
         id = sampler->table.stacks.items[id].parent)
        *VECTOR_PUSH(&drawing->names) = name_frame(timeline, sampler, sampler->table.stacks.items[id].value);
    if (!drawing->names.count && sample.state != SAMPLE_RUNNABLE)
        *VECTOR_PUSH(&drawing->names) =
            tracks_name(timeline, NAME_OF_SLICE, stackless_function(sample.state));
    stack_slices_add(&drawing->tracks[SAMPLED_STACKS], times, sample.weight_ns, drawing->names.items,
                     drawing->names.count);
}

static void draw_nothing(struct drawing *drawing, struct interval gap)
{
    gap.start = min_u64(gap.start, window_end_ns(drawing->thread.timeline));
    for (enum sampled_track track = 0; track < SAMPLED_TRACK_COUNT; track++)
        stack_slices_cut(&drawing->tracks[track], gap);
}

static void finish_thread(struct drawing *drawing)
{
    draw_before(drawing, UINT64_MAX);
    draw_nothing(drawing, (struct interval){UINT64_MAX, UINT64_MAX});
    for (enum sampled_track track = 0; track < SAMPLED_TRACK_COUNT; track++)
        free(drawing->tracks[track].open.items);
}

static void begin_thread(struct drawing *drawing, uint64_t index)
{
    struct timeline *timeline = drawing->thread.timeline;
    const struct thread *thread = &timeline->samples->threads.items[index];
    const char *name = thread->about.name[0] ? thread->about.name : "thread";
    drawing->thread = (struct drawn_thread){timeline, thread->owner, thread->about.tid, .name = name};
    for (enum sampled_track track = 0; track < SAMPLED_TRACK_COUNT; track++)
        drawing->tracks[track] =
            (struct stack_slices){&drawing->thread, track, .floor_ns = timeline->options->from_ns};
    drawing->number = index + 1;
    drawing->resumed_ns = 0;
}

static bool take_item(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct drawing *drawing = context;
    struct timeline *timeline = drawing->thread.timeline;
    if (drawing->number != key.major + 1) {
        finish_thread(drawing);
        begin_thread(drawing, key.major);
    }
    struct item item;
    memcpy(&item, data, size);
    draw_before(drawing, item.sampler ? UINT64_MAX : key.minor / 2);
    if (item.sampler) {
        drawing->pending = item;
    } else {
        drawing->resumed_ns = max_u64(drawing->resumed_ns, item.sample.time_ns);
        draw_nothing(drawing, (struct interval){timeline_time(timeline, key.minor / 2),
                                                timeline_time(timeline, item.sample.time_ns)});
    }
    return !*timeline->sink->error;
}

static void free_samples(struct timeline_samples *samples)
{
    for (struct sampler *sampler = samples->samplers; sampler < samples->samplers + samples->processes->count;
         sampler++) {
        process_index_free(&sampler->index);
        stack_table_free(&sampler->table);
        free(sampler->threads.items);
        free(sampler->names.items);
        free(samples->unlisted_pauses[sampler - samples->samplers].items);
    }
    VECTOR_EACH(owner, &samples->owners) {
        map_free(&(*owner)->owner.threads);
        free(*owner);
    }
    free(samples->samplers);
    free(samples->unlisted_pauses);
    free(samples->owners.items);
    free(samples->threads.items);
    map_free(&samples->owner_index);
    map_free(&samples->thread_index);
    sorter_free(&samples->sorter);
    free(samples);
}

void samples_finish(struct timeline *timeline)
{
    struct timeline_samples *samples = timeline->samples;
    if (!samples)
        return;
    for (size_t process = 0; process < samples->processes->count; process++)
        state_changes_sort(&samples->unlisted_pauses[process]);
    for (uint32_t thread = 0; thread < samples->threads.count; thread++)
        add_pauses(samples, thread);
    struct drawing drawing = {.thread.timeline = timeline};
    if (!timeline->error)
        timeline->error = sorter_each(&samples->sorter, take_item, &drawing);
    finish_thread(&drawing);
    free(drawing.names.items);
    free_samples(samples);
    timeline->samples = NULL;
}
