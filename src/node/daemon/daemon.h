/* The node process, `ergon-node`: one on each host of a run. It runs the sampler and the archiver for as long
 * as an `ergon run` is connected to it as a client. */
#ifndef ERGON_NODE_DAEMON_DAEMON_H
#define ERGON_NODE_DAEMON_DAEMON_H

#include <stdbool.h>
#include <stdint.h>

#include "node/archiver/archiver.h"
#include "node/daemon/election.h"

struct node_settings {
    const char *run_directory;
    uint64_t run_id;
    uint64_t sample_period_ns; /* 0 for no sampler */
    uint64_t segment_bytes;
    uint64_t segment_age_ns;
    bool archives;
    uint64_t max_bytes;
    const char *on_segment;
    uint32_t node_count; /* 0 if it is not known */
    bool has_peers;      /* other ranks of this node may join */
    bool shares_run;     /* with the job's ranks on every node */
    uint32_t job_size;   /* 0 if it is not known */
    const char *command; /* or NULL; a vendor's library may be in the wheels of its Python */
    char **environment;  /* as `ergon run` got it */
};

#define NODE_LACKS_SAMPLER 1
#define NODE_LACKS_ARCHIVER 2

/* A client is an `ergon run` with a connection to the node process. Each message is one of these. */
struct node_message {
    enum node_message_kind {
        /* From a client. Hanging up is as good as leaving, but gets no answer. */
        NODE_ARRIVE,
        NODE_LEAVE,
        /* To a client. */
        NODE_READY,
        NODE_OTHERS_REMAIN,
        NODE_FINISHED, /* but ranks remain on other nodes, or are yet to come */
        NODE_JOB_FINISHED,
        NODE_JOB_UNUSED, /* finished, and no rank's command started */
    } news;
    uint32_t rank;  /* from a client */
    uint32_t lacks; /* with NODE_READY, for the first client: what could not be started */
};

struct archiver_settings node_archiver_settings(const struct node_settings *settings, const char *run);

/* Turns a child that was just forked into the node process. */
_Noreturn void node_process_run(const struct node_settings *settings, struct election *won);

#endif
