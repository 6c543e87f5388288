/* A node's telemetry, folded as far as it has been read, and the shares of its energy. */
#ifndef ERGON_FORMAT_ARCHIVE_LEDGER_H
#define ERGON_FORMAT_ARCHIVE_LEDGER_H

#include "format/archive/tree.h"
#include "format/record/meta.h"

/* The tree has a column for each. */
#define LEDGER_DOMAINS_MAX 48
#define NO_DOMAIN LEDGER_DOMAINS_MAX

/* How well the windows of a domain were fitted: sums over them. */
struct fit_quality {
    uint64_t intervals;
    double variation; /* of the intervals' power about their window's mean, in W^2 s */
    double residual;  /* of it about the fit */
    double idle_j;    /* in the windows where idle power could be told */
    double idle_s;
    double shared_j;  /* given to units */
    double by_time_j; /* of that, to units that the data could not separate */
};

struct channel_sums {
    /* Indices into the ledger's names. */
    uint32_t sensor;
    uint32_t part;
    uint32_t name;
    uint32_t uuid;
    uint32_t model;
    enum quantity quantity;
    enum consumers consumers;
    bool in_total;
    uint64_t refresh_ns;
    uint32_t domain;

    uint64_t measured_ns;
    uint64_t intervals;
    uint64_t total;  /* of a counter */
    double level_ns; /* of a level: its integral */
    double min;      /* a counter's are a second */
    double max;
    uint64_t gaps;
    uint64_t until_ns;    /* of a counter: the end of its last interval */
    bool is_interpolated; /* not stored: an edge of the window fell between two readings */

    /* The interval that is being gathered. `last_ns` is 0 before a sampler's first reading. */
    uint64_t start_ns;
    uint64_t start_value;
    uint64_t last_ns;
    uint64_t last_value;

    struct fit_quality fit;
};

struct ledger_root {
    /* These three are not stored. */
    uint64_t begun_ns;
    uint64_t ended_ns; /* 0 unless its thread ended in this phase */
    uint32_t node;
    uint32_t pass;
    uint32_t rank_plus_one;
    uint32_t tid; /* 0 for the threads that were merged, or on a device for no known thread */
    /* Indices into the names, of which the first is empty. A root with a device has only its dispatches. */
    uint32_t phase;
    uint32_t device;
    uint32_t uuid;
    uint32_t process; /* a hash of it, or 0; threads of several pid namespaces share ids */
};

struct pass_energy {
    uint32_t pass;
    uint32_t domain;
    uint64_t energy_uj;
};

/* Between two readings of one domain. */
struct energy_interval {
    uint32_t domain;
    uint32_t pass;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t energy_uj;
};

/* A path was a thread's innermost, or ran on a device, for `ns` of a cell. Node 0 stands for pauses, and work
 * outside spans. */
struct occupancy {
    uint32_t cell;
    uint32_t node;
    uint64_t ns;
};

/* Zero it to start. */
struct ledger {
    struct string_set names;
    VECTOR(struct channel_sums) channels;
    uint64_t last_reading_ns;
    uint64_t unsampled_ns; /* between a sampler's death and the next one's first reading */
    uint64_t sampler_deaths;
    bool awaits_sampler;

    /* Frozen. The tree's units are names; a tally has `self` in microjoules, and is measured if it had a
     * share. */
    struct tree tree;
    VECTOR(struct ledger_root) roots;
    VECTOR(struct pass_energy) measured;
    struct string_set inseparable; /* the first few such units */

    /* The window that is not yet frozen. A cell runs from one edge to the next, and the last has no end. */
    uint64_t occupied_until_ns;
    VECTOR(uint64_t) edges;
    VECTOR(struct energy_interval) intervals;
    VECTOR(struct occupancy) occupancies;

    /* Not stored. */
    bool keeps_threads_apart;
    size_t nodes_after_merge;
};

void code_ledger(struct codec *codec, struct ledger *ledger);

void ledger_free(struct ledger *ledger);

#endif
