/* A run's stack samples, by group, open spans and stack. */
#ifndef ERGON_ANALYSIS_LOAD_SAMPLE_PROFILE_H
#define ERGON_ANALYSIS_LOAD_SAMPLE_PROFILE_H

#include "format/archive/sample_sums.h"

/* The metrics that samples give. */
enum sampled_metric {
    SAMPLED_CPU,
    SAMPLED_OFF_CPU,
    SAMPLED_CPU_WAIT,
    SAMPLED_METRIC_COUNT,
};

/* Its texts are the profile's own copies, so equal ones have one address. */
struct code_place {
    const char *function;
    const char *line;
    const char *library;
};

struct sample_entry {
    uint32_t root;  /* an index into the profile's */
    uint32_t path;  /* 0 outside every span */
    uint32_t stack; /* never 0 */
    bool is_idle;   /* outside spans, off the CPU, and not of a main thread */
    struct sample_tally tallies[SAMPLED_METRIC_COUNT];
    uint64_t unplaced_ns; /* CPU time with no stack and no span, which may be that of any */
};

/* Zero it to start. */
struct sample_profile {
    VECTOR(struct code_place) places;
    struct map place_index;
    struct trie stacks; /* of places */
    struct trie paths;  /* of the profile's units */
    VECTOR(struct sample_entry) entries;
    struct map entry_index;
    struct sample_tally all[SAMPLED_METRIC_COUNT];
    uint64_t unplaced_ns;
};

void sample_profile_free(struct sample_profile *samples);

#endif
