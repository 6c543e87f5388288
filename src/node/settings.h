/* What a run asks of the sampler, the archiver and the process that holds them. */
#ifndef ERGON_NODE_SETTINGS_H
#define ERGON_NODE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct node_settings {
    const char *run_directory;
    uint64_t run_id;
    uint64_t sample_period_ns; /* 0 for no sampler */
    uint64_t segment_bytes;
    uint64_t segment_age_ns;
    bool samples_stacks;
    bool asks_debuginfod;
    bool archives;
    uint64_t max_bytes;     /* of the whole run */
    const char *on_segment; /* a shell command, or NULL */
    uint32_t node_count;    /* 0 if it is not known */
    bool has_peers;         /* other ranks of this node may join */
    bool shares_run;        /* with the job's ranks on every node */
    uint32_t job_size;      /* 0 if it is not known */
    const char *command;    /* or NULL; a vendor's library may be in the wheels of its Python */
    char **environment;     /* as `ergon run` got it */
};

#endif
