/* Code objects, kernels and copies. As in the SDK, times and counts come on two other threads, and counts
 * may lag: here, until the next wait. A kernel takes 1 ns an item, and a copy 1 ns a byte. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "stand_in.h"

struct job {
    struct job *next;
    struct rocp_record record;
    struct rocp_kernel kernel;
    struct rocp_copy copy;
    uint64_t config;
    uint64_t kept;
    int loss;
};

static _Atomic(struct job *) queued, uncounted;
static _Atomic uint64_t last_kernel, last_dispatch, last_internal_id;
static _Atomic unsigned half_enqueued;

static void push(_Atomic(struct job *) *list, struct job *job)
{
    job->next = *list;
    while (!atomic_compare_exchange_weak(list, &job->next, job))
        continue;
}

static void trace(struct rocp_record record, int32_t operation, uint32_t phase, void *payload)
{
    record.operation = operation;
    record.phase = phase;
    record.payload = payload;
    if (tracing->is_active && tracing->operations[record.kind] >> operation & 1)
        tracing->tracers[record.kind](record, &(uint64_t){0}, NULL);
}

static void trace_symbol(uint64_t kernel, const char *name, uint32_t phase)
{
    struct rocp_record record = {.kind = ROCP_TRACE_CODE};
    /* The code object itself, whose payload is of another type. */
    trace(record, 1, phase, NULL);
    trace(record, ROCP_CODE_SYMBOL, phase,
          &(struct rocp_symbol){.kernel = kernel,
                                .name = name,
                                .scalar_registers = 16,
                                .vector_registers = 24,
                                .accumulator_registers = 8});
}

uint64_t runtime_load(const char *name)
{
    uint64_t kernel = ++last_kernel;
    trace_symbol(kernel, name, ROCP_ENTER);
    return kernel;
}

void runtime_unload(uint64_t kernel)
{
    trace_symbol(kernel, "", ROCP_EXIT);
}

uint64_t runtime_mark(uint32_t kind, int32_t operation, const char *message, uint64_t range)
{
    static _Atomic uint64_t last_range;
    struct rocp_marker marker = {.size = sizeof marker, .range = message ? (uintptr_t)message : range};
    trace((struct rocp_record){.kind = kind}, operation, ROCP_ENTER, &marker);
    marker.result = kind == ROCP_TRACE_MARKERS && operation == ROCP_RANGE_START ? ++last_range : 0;
    trace((struct rocp_record){.kind = kind}, operation, ROCP_EXIT, &marker);
    return marker.result;
}

static struct job *new_job(uint32_t kind, uint32_t request, int32_t operation)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        abort();
    job->record =
        (struct rocp_record){.kind = kind, .operation = operation, .internal_id = ++last_internal_id};
    if (tracing->is_active && tracing->requests >> request & 1)
        require(tracing->on_request(0, 0, request, operation, job->record.internal_id,
                                    &job->record.external_id, NULL) == 0,
                "an id is given");
    return job;
}

void runtime_launch(int agent, uint64_t kernel, uint32_t items, int loss)
{
    struct job *job = new_job(ROCP_TRACE_KERNELS, ROCP_CORRELATE_KERNELS, ROCP_KERNEL_ENQUEUE);
    half_enqueued++;
    job->loss = loss;
    job->kernel.dispatch = (struct rocp_dispatch){
        .agent = FIRST_AGENT + (uint64_t)agent,
        .queue = 40 + (uint64_t)agent,
        .kernel = kernel,
        .id = ++last_dispatch,
        .scratch_bytes = 48,
        .local_bytes = 512,
        .workgroup = {64, 2, 1},
        .grid = {items, 4, 3},
    };
    trace(job->record, ROCP_KERNEL_ENQUEUE, ROCP_ENTER, &job->kernel);
    if (counting->is_active)
        counting->on_dispatch((struct rocp_counted){.dispatch = job->kernel.dispatch}, &job->config,
                              &job->kept, NULL);
    struct job enqueued = *job;
    job->kernel.start_ns = sdk_now_ns();
    job->kernel.end_ns = job->kernel.start_ns + items;
    push(&queued, job);
    sched_yield();
    half_enqueued--;
    trace(enqueued.record, ROCP_KERNEL_ENQUEUE, ROCP_EXIT, &enqueued.kernel);
}

void runtime_copy(int from_agent, int to_agent, uint64_t bytes)
{
    int32_t operation = 1 + (to_agent != 0) + 2 * (from_agent != 0);
    struct job *job = new_job(ROCP_TRACE_COPIES, ROCP_CORRELATE_COPIES, operation);
    job->copy = (struct rocp_copy){.to_agent = FIRST_AGENT + (uint64_t)to_agent,
                                   .from_agent = FIRST_AGENT + (uint64_t)from_agent,
                                   .bytes = bytes};
    trace(job->record, operation, ROCP_ENTER, &job->copy);
    job->copy.start_ns = sdk_now_ns();
    job->copy.end_ns = job->copy.start_ns + bytes;
    push(&queued, job);
}

static void *give_times(void *unused)
{
    for (struct job *job = atomic_exchange(&queued, NULL), *next; job; job = next) {
        next = job->next;
        if (job->loss == LOSE_TIME)
            job->kernel.start_ns = job->kernel.end_ns = 0;
        else if (job->record.kind == ROCP_TRACE_COPIES)
            trace(job->record, job->record.operation, ROCP_EXIT, &job->copy);
        else
            trace(job->record, ROCP_KERNEL_COMPLETE, 0, &job->kernel);
        push(&uncounted, job);
    }
    return unused;
}

static void *give_counts(void *unused)
{
    for (struct job *job = atomic_exchange(&uncounted, NULL), *next; job; job = next) {
        next = job->next;
        struct rocp_value values[VALUES_MAX];
        struct rocp_counted counted = {
            .start_ns = job->kernel.start_ns, .end_ns = job->kernel.end_ns, .dispatch = job->kernel.dispatch};
        if (job->config && job->loss != LOSE_COUNTS)
            counting->on_values(counted, values, evaluate(job->config, &counted.dispatch, values), job->kept,
                                NULL);
        free(job);
    }
    return unused;
}

static void on_another_thread(void *(*run)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0,
            "threads start");
}

void runtime_wait(void)
{
    on_another_thread(give_counts);
    on_another_thread(give_times);
}

bool runtime_serialises(void)
{
    return counting->is_active;
}

void runtime_stop_serialising(void)
{
    require(!half_enqueued, "a kernel on its way into a queue would wait for itself");
    on_another_thread(give_counts);
}

void runtime_finalize(void)
{
    runtime_wait();
    for (uint64_t kernel = 1; kernel <= last_kernel; kernel++)
        runtime_unload(kernel);
    on_another_thread(give_counts);
}
