/* What the files of the OpenCL layer share. */
#ifndef ERGON_DEVICES_OPENCL_OPENCL_H
#define ERGON_DEVICES_OPENCL_OPENCL_H

#include <sys/types.h>

#include "devices/core/device.h"
#include "devices/opencl/abi.h"

/* The next layer, or the loader. */
extern struct opencl_calls opencl;

struct opencl_device {
    struct device *device;
    uint32_t index;
    uint32_t compute_units;
    bool is_cpu;
    bool runs_in_caller; /* it has no threads of its own */
    bool offered;
    bool is_counted;   /* its commands are followed from their start */
    bool has_offset;   /* these two are under the record lock */
    int64_t offset_ns; /* from its clock to ours */
};

#define OPENCL_PROPERTIES_MAX 32

/* Never freed: an event may outlive its queue. A new queue with the same handle takes it over. */
struct opencl_queue {
    struct opencl_device *device; /* NULL if nothing on it is recorded */
    cl_context context;
    uint64_t number;
    bool in_order;
    bool hides_profiling; /* the program did not ask for it */
    bool has_properties;
    size_t property_count;
    cl_ulong properties[OPENCL_PROPERTIES_MAX]; /* as the program gave them */
    uint64_t last_end_tick;                     /* these two are under the record lock */
    uint64_t last_end_ns;
};

/* Answers a query as OpenCL does. */
cl_int opencl_answer(const void *answer, size_t answer_size, size_t size, void *value, size_t *size_out);

/* Each puts its own functions in place of those that it watches. */
void opencl_queues_attach(struct opencl_calls *layer);
void opencl_kernels_attach(struct opencl_calls *layer);
void opencl_transfers_attach(struct opencl_calls *layer);
void opencl_threads_attach(struct opencl_calls *layer);

/* Returns NULL if memory has run out. */
struct opencl_device *opencl_device_of(cl_device_id id, cl_context context);

/* Returns NULL for a queue that the layer did not see created. */
struct opencl_queue *opencl_queue_of(cl_command_queue handle);

/* A command from its enqueueing to its end. */
struct opencl_command {
    struct opencl_queue *queue;
    cl_event event;        /* NULL while a blocking call stands for it */
    struct launch *launch; /* NULL in a pause */
    uint64_t enqueued_ns;
    uint64_t own_ns; /* of its time, what starting the counters took */
    bool is_counting;
    struct opencl_command *next_running;
    _Atomic(cl_event) awaited; /* `event`, until whoever is to end the command clears this */
};

/* One call that enqueues a command. */
struct opencl_call {
    struct opencl_command command;
    struct origin origin;
    bool is_followed;
    bool blocks;     /* and stands for its command among the running ones */
    cl_event *event; /* to pass on */
    cl_event own_event;
};

void opencl_call_begin(struct opencl_call *call, cl_command_queue queue, cl_event *event, bool blocks);

/* Returns whether there is a command to follow, which opencl_call_follow() must then do. */
bool opencl_call_end(struct opencl_call *call, cl_int status);
void opencl_call_follow(struct opencl_call *call, struct launch *launch);

cl_int opencl_status_of(cl_event event);

/* Records the commands that have ended but whose callbacks have not come. */
void opencl_commands_finish(void);

/* Counting on CPU devices, which share the host's cores and so one set of counters. */

/* Notes the plan. Returns whether it asks for any counts. */
bool opencl_cpu_prepare(const struct plan *plan);

/* The events that can be counted for the device. */
event_set opencl_cpu_offer(const struct opencl_device *device, cl_context context);

/* The next two need this lock. It comes before devices_lock(), and the runtime may be queried under it. */
void opencl_cpu_lock(void);
void opencl_cpu_unlock(void);

void opencl_cpu_start(struct opencl_command *command);
void opencl_cpu_stop(struct opencl_command *command);

struct opencl_threads {
    uint32_t count;
    pid_t *tids;
};

/* The threads that run the device's kernels, given that the caller is one. They only grow. This needs
 * opencl_cpu_lock(). */
const struct opencl_threads *opencl_threads_of(const struct opencl_device *device);

/* In a forked child. */
void opencl_threads_forget(void);

#endif
