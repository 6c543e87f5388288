/* The parts of rocprofiler-sdk's binary interface that ergon uses. Checked against the headers of its release
 * 1.0.0, on ROCm 7.0's release branch and on the development branch of August 2025.
 *
 * AMD wraps each handle in a struct or union of 64 bits, which both our targets pass as they do an integer.
 */
#ifndef ERGON_DEVICES_ROCM_ABI_H
#define ERGON_DEVICES_ROCM_ABI_H

#include <stddef.h>
#include <stdint.h>

#define ROCP_SONAME "librocprofiler-sdk.so.1"

enum {
    ROCP_MAJOR = 1,

    ROCP_SUCCESS = 0,
    ROCP_CONTEXT_CONFLICT = 12,
    ROCP_EXCEEDS_HARDWARE = 38,
    ROCP_PERMISSION_DENIED = 40,

    ROCP_AGENT_VERSION = 1,
    ROCP_AGENT_GPU = 2,
    ROCP_COUNTER_VERSION = 1,
    ROCP_COUNTER_IS_CONSTANT = 1, /* of its flags */

    ROCP_TRACE_MARKERS = 7,
    ROCP_TRACE_CONTROL = 8,
    ROCP_TRACE_CODE = 10,
    ROCP_TRACE_KERNELS = 12,
    ROCP_TRACE_COPIES = 13,
    ROCP_CORRELATE_COPIES = 10,
    ROCP_CORRELATE_KERNELS = 11,

    ROCP_ENTER = 1, /* or load */
    ROCP_EXIT = 2,  /* or unload */

    ROCP_RANGE_PUSH = 1,
    ROCP_RANGE_POP = 2,
    ROCP_RANGE_START = 3,
    ROCP_RANGE_STOP = 4,
    ROCP_PAUSE = 0,
    ROCP_RESUME = 1,
    ROCP_CODE_SYMBOL = 2,
    ROCP_KERNEL_ENQUEUE = 1,
    ROCP_KERNEL_COMPLETE = 2,
    ROCP_COPY_TO_DEVICE = 2,
    ROCP_COPY_TO_HOST = 3,
    ROCP_COPY_BETWEEN_DEVICES = 4,
};

struct rocp_client {
    size_t size;
    const char *name;
    uint32_t handle;
};

typedef void rocp_detach(struct rocp_client client);

struct rocp_tool {
    size_t size;
    int (*initialize)(rocp_detach *detach, void *data);
    void (*finalize)(void *data);
    void *data;
};

/* AMD's may be longer. */
struct rocp_agent {
    uint64_t size;
    uint64_t id;
    uint32_t type;
    uint32_t unused_1[11];
    uint32_t wave_size;
    uint32_t unused_2;
    uint32_t compute_units;
    uint32_t unused_3[4];
    uint32_t simds_per_unit;
    uint16_t unused_4[5];
    uint16_t pci_device;
    uint32_t unused_5[8];
    uint32_t max_clock_mhz;
    uint64_t unused_6[13];
    const char *architecture;
    const char *vendor;
    const char *product;
    uint32_t unused_7[4];
    int32_t index; /* among the agents of its type */
    uint32_t unused_8;
    uint64_t serial; /* the start of its `uuid` */
};

struct rocp_record {
    uint64_t context;
    uint64_t thread;
    uint64_t internal_id;
    uint64_t external_id;
    uint64_t ancestor_id;
    uint32_t kind;
    int32_t operation;
    uint32_t phase;
    void *payload;
};

struct rocp_marker {
    uint64_t size;
    union {
        const char *message;
        uint64_t range;
    };
    uint64_t unused;
    uint64_t result; /* at the exit */
};

/* AMD's is longer. */
struct rocp_symbol {
    uint64_t size;
    uint64_t kernel;
    uint64_t code_object;
    const char *name;
    uint32_t unused[6];
    uint32_t scalar_registers;
    uint32_t vector_registers;
    uint32_t accumulator_registers;
};

struct rocp_dispatch {
    uint64_t size;
    uint64_t agent;
    uint64_t queue;
    uint64_t kernel;
    uint64_t id;
    uint32_t scratch_bytes; /* of a work-item */
    uint32_t local_bytes;   /* of a workgroup */
    uint32_t workgroup[3];
    uint32_t grid[3];
    uint8_t unused[56];
};

struct rocp_kernel {
    uint64_t size;
    uint64_t start_ns;
    uint64_t end_ns;
    struct rocp_dispatch dispatch;
};

/* AMD's is longer. */
struct rocp_copy {
    uint64_t size;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t to_agent;
    uint64_t from_agent;
    uint64_t bytes;
};

struct rocp_counter {
    uint64_t id;
    const char *name;
    const char *description;
    const char *block;
    const char *expression; /* empty unless it is derived */
    uint8_t flags;
};

struct rocp_counted {
    uint64_t size;
    uint64_t internal_id;
    uint64_t external_id;
    uint64_t start_ns;
    uint64_t end_ns;
    struct rocp_dispatch dispatch;
};

struct rocp_value {
    uint64_t instance;
    double value;
    uint64_t unused[3];
};

typedef int rocp_on_agents(uint32_t version, const void **agents, size_t count, void *data);
typedef int rocp_on_counters(uint64_t agent, uint64_t *counters, size_t count, void *data);
typedef void rocp_on_record(struct rocp_record record, uint64_t *kept, void *data);
typedef int rocp_on_request(uint64_t thread, uint64_t context, uint32_t kind, int32_t operation,
                            uint64_t internal_id, uint64_t *external_id, void *data);
typedef void rocp_on_dispatch(struct rocp_counted counted, uint64_t *config, uint64_t *kept, void *data);
typedef void rocp_on_values(struct rocp_counted counted, struct rocp_value *values, size_t count,
                            uint64_t kept, void *data);

/* Each name follows "rocprofiler_". A new context's or config's handle must be 0 beforehand. */
#define ROCP_FUNCTIONS(X)                                                                                    \
    X(const char *, get_status_string, int status)                                                           \
    X(int, get_timestamp, uint64_t *now_ns)                                                                  \
    X(int, query_available_agents, uint32_t version, rocp_on_agents *callback, size_t size, void *data)      \
    X(int, create_context, uint64_t *context)                                                                \
    X(int, start_context, uint64_t context)                                                                  \
    X(int, stop_context, uint64_t context)                                                                   \
    X(int, configure_callback_tracing_service, uint64_t context, uint32_t kind, const int32_t *operations,   \
      size_t count, rocp_on_record *callback, void *data)                                                    \
    X(int, configure_external_correlation_id_request_service, uint64_t context, const uint32_t *kinds,       \
      size_t count, rocp_on_request *callback, void *data)                                                   \
    X(int, configure_callback_dispatch_counting_service, uint64_t context, rocp_on_dispatch *on_dispatch,    \
      void *dispatch_data, rocp_on_values *on_values, void *values_data)                                     \
    X(int, iterate_agent_supported_counters, uint64_t agent, rocp_on_counters *callback, void *data)         \
    X(int, query_counter_info, uint64_t counter, uint32_t version, void *info)                               \
    X(int, query_record_counter_id, uint64_t instance, uint64_t *counter)                                    \
    X(int, create_counter_config, uint64_t agent, uint64_t *counters, size_t count, uint64_t *config)        \
    X(int, destroy_counter_config, uint64_t config)

/* A tool's entry point. `version` is 10000 * major + 100 * minor + patch. */
typedef struct rocp_tool *rocp_configure(uint32_t version, const char *release, uint32_t priority,
                                         struct rocp_client *client);

#endif
