/* Every call between the sampler and a sensor. */
#include <string.h>

#include "base/clock.h"
#include "base/warnings/codes.h"
#include "node/sampler/state.h"

#define FAILURES_MAX 3

/* Not in the context, which a hung thread no longer owns when it wakes. */
static _Thread_local char explanation[EXPLANATION_SIZE];

/* The sensor that this thread calls. */
static _Thread_local struct sensor_context *called;

bool sensor_is_stopping(void)
{
    return atomic_load(&called->sampler->stage) == STAGE_STOP;
}

void sensor_explain(const char *row, ...)
{
    FORMAT_VARARGS(warning_vformat, explanation, sizeof explanation, row);
}

static const char *copy(const char *text)
{
    return text ? heap_copy(text, strlen(text)) : "";
}

void sensor_add_channel(const struct sensor_channel *channel, void *handle)
{
    struct channel *added = VECTOR_PUSH(&called->channels);
    *added = (struct channel){.described = *channel, .handle = handle};
    struct meta_channel *about = &added->described.about;
    about->sensor = called->sensor->name;
    about->part = copy(about->part);
    about->name = copy(about->name);
    about->uuid = copy(about->uuid);
    about->model = copy(about->model);
    added->described.pci_address = copy(channel->pci_address);
}

static uint64_t begin_call(struct sensor_context *context, struct channel *channel)
{
    uint64_t call = ++context->call_count;
    called = context;
    context->called_channel = channel;
    atomic_store(&context->call, call);
    return call;
}

static void end_call(struct sensor_context *context, uint64_t call)
{
    if (!atomic_compare_exchange_strong(&context->call, &call, 0))
        pthread_exit(NULL);
}

void sensor_open(struct sensor_context *context)
{
    uint64_t call = begin_call(context, NULL);
    context->sensor->open();
    end_call(context, call);
    context->is_open = true;
    if (*explanation)
        sampler_warn(context, "%s", explanation);
}

void sensor_refresh(struct sensor_context *context)
{
    if (!context->sensor->refresh)
        return;
    uint64_t call = begin_call(context, NULL);
    context->sensor->refresh();
    end_call(context, call);
}

/* Falls at once and rises slowly, so that a read that was held up counts for little. */
static void learn_duration(struct channel *channel, uint64_t took_ns)
{
    uint64_t most_ns = channel->usual_ns ? channel->usual_ns + channel->usual_ns / 2 + NS_PER_US : UINT64_MAX;
    channel->usual_ns = min_u64(took_ns, most_ns);
}

enum sensor_result sensor_read(struct sensor_context *context, struct channel *channel, bool is_last_try)
{
    uint64_t raw = 0;
    explanation[0] = '\0';
    uint64_t start_ns = clock_monotonic_ns();
    uint64_t call = begin_call(context, channel);
    enum sensor_result result = context->sensor->read(channel->handle, &raw);
    end_call(context, call);
    if (result == SENSOR_READ) {
        learn_duration(channel, clock_monotonic_ns() - start_ns);
        channel->raw = raw;
        channel->has_value = true;
        channel->failures = 0;
    } else if (result == SENSOR_FAILED && (++channel->failures >= FAILURES_MAX || is_last_try)) {
        channel->is_dropped = true;
        if (!*explanation)
            sensor_explain(WARN_SENSOR_FAILED);
        sampler_warn(context, "%s", explanation);
    }
    return result;
}
