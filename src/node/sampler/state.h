/* What the sampler's files share. A hung thread may wake at any time, so none of it is ever freed. */
#ifndef ERGON_NODE_SAMPLER_STATE_H
#define ERGON_NODE_SAMPLER_STATE_H

#include <pthread.h>

#include "base/containers/heap.h"
#include "format/record/telemetry.h"
#include "node/sampler/budget.h"
#include "node/sampler/sampler.h"
#include "node/sampler/sensor_counter.h"

#define EXPLANATION_SIZE 1024

/* The sampler goes through these, and each sensor says which it has done. */
enum stage {
    STAGE_NONE,
    STAGE_OPEN,
    STAGE_READ, /* for a sensor: it has given its first readings */
    STAGE_STOP,
};

struct channel {
    struct sensor_channel described;
    void *handle;
    bool is_dropped;
    uint32_t failures; /* in a row */
    uint64_t usual_ns; /* how long a read takes when nothing holds it up */
    enum batch_kind batch;
    bool has_value; /* in this round */
    uint64_t raw;
    struct sensor_counter counter;
};

/* Which thread may call a sensor. */
enum holder {
    HOLDER_FOR_ONE_ROUND, /* the thread that opens it, or the shared thread */
    HOLDER_NONE,
    HOLDER_OWN_THREAD, /* to the end */
};

/* Belongs to its holder, but for the atomic fields. Whoever takes `call` from that inherits the rest. */
struct sensor_context {
    struct sampler *sampler;
    const struct sensor *sensor;
    struct sensor_costs *costs;
    bool is_open;
    VECTOR(struct channel) channels;
    VECTOR(struct reading) readings;
    uint64_t due_ticks[BATCH_KIND_COUNT];
    uint64_t next_tick; /* the first of those; UINT64_MAX if it has no channels */
    uint64_t call_count;
    struct channel *called_channel; /* NULL in open() and refresh() */
    _Atomic uint64_t call;          /* the number of the call into the sensor that is under way, or 0 */
    _Atomic uint32_t done;          /* a stage */
    _Atomic uint32_t holder;
    /* The watcher's. */
    uint64_t watched_call;
    uint64_t watched_ns;
    /* Under the sampler's lock. */
    char *trouble;
};

struct sampler {
    _Atomic uint32_t stage;
    uint64_t first_tick_ns;
    struct budget budget;
    VECTOR(struct sensor_context) sensors;
    _Atomic uint32_t shared_thread_number; /* of the newest */
    int stall_timer;
    pthread_t watcher;
    bool has_watcher;
    pthread_mutex_t lock; /* over the rest */
    bool holds_warnings;  /* until it is known whether any energy is measured */
    bool is_closed;
    bool has_lost_readings;
    struct meta_writer meta;
    struct telemetry_writer telemetry;
};

/* output.c; any thread */

/* Writes a sensor's one warning, unless it has had it. */
void sampler_warn(struct sensor_context *context, const char *row, ...) PRINTF_LIKE(2);
void sampler_write(struct sampler *sampler, uint64_t monotonic_ns, const struct reading *readings,
                   size_t count);

/* Names the channels of the sensors that have opened, and writes them and the warnings so far. */
void sampler_describe(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* sensor_thread.c */

void sampler_enter_stage(struct sampler *sampler, enum stage stage);

/* Sleeps while the sampler is in `stage`, at most until the deadline. Returns whether it still is. */
bool sampler_sleep(struct sampler *sampler, enum stage stage, uint64_t deadline_ns);

/* Ticks number the periods, from 0. */
uint64_t sampler_tick(const struct sampler *sampler);
uint64_t sampler_time_of_tick(const struct sampler *sampler, uint64_t tick);

/* Starts a thread that opens the sensor and takes its first readings, and keeps it if it is slow. */
void sensor_start_thread(struct sensor_context *context);

/* Makes the caller the sensor's holder, if it has none. */
bool sensor_take(struct sensor_context *context);

/* For its holder. */
void sensor_give_own_thread(struct sensor_context *context);

/* Tells that `waited_ns` have passed, and drops what has been in one call for `limit_ns`. */
void sensor_watch(struct sensor_context *context, uint64_t waited_ns, uint64_t limit_ns);

/* shared_thread.c */

/* Any earlier shared thread ends once it is out of the sensor that it is in. */
bool shared_thread_start(struct sampler *sampler);

/* For the watcher. Returns whether the shared thread is late, or shared_thread_wake_watcher() was called. */
bool shared_thread_await_stall(const struct sampler *sampler, uint64_t most_ns);
void shared_thread_wake_watcher(const struct sampler *sampler);

/* sensor_calls.c; the sensor's holder, which ends in these if it has been given up for hung */

void sensor_open(struct sensor_context *context);
void sensor_refresh(struct sensor_context *context);

/* Reads into the channel's `raw`. If it fails, and `is_last_try` or it has done so too often, drops it. */
enum sensor_result sensor_read(struct sensor_context *context, struct channel *channel, bool is_last_try);

/* sensor_rounds.c; the sensor's holder */

/* Drops the channels that cannot be read. */
void sensor_try_channels(struct sensor_context *context);

/* Whether the sensor has channels, and its reads are short enough for others to wait for. */
bool sensor_is_quick(const struct sensor_context *context);

/* Reads and writes the batches that are due, and sets `next_tick`. */
void sensor_read_due(struct sensor_context *context, uint64_t tick);
void sensor_read_last(struct sensor_context *context);

#endif
