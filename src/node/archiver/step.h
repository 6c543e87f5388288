/* One step of the archiver. Until its summary is stored, it has changed nothing that a reader sees. */
#ifndef ERGON_NODE_ARCHIVER_STEP_H
#define ERGON_NODE_ARCHIVER_STEP_H

#include <stdatomic.h>

#include "analysis/host/host.h"
#include "node/archiver/archiver.h"

struct archive {
    struct node_settings settings;
    struct run_host files;
    struct host host;
    bool is_loaded;
    bool archived_much;         /* the last step took its time over segments, more than over the summary */
    uint64_t advanced_ns;       /* when it last archived a segment, or started */
    bool is_stored;             /* the file says that an archiver is at work */
    struct string_set warnings; /* for the summary */
    atomic_bool hurry;          /* end the step after this segment */
};

enum step_result {
    STEP_DONE,
    STEP_WAITS,  /* something will be ready soon */
    STEP_YIELDS, /* something is ready, but the program needs every core */
    STEP_MORE,   /* something is ready now */
};

/* Archives some of what the listing of `files` shows to be closed. `is_final` says that every rank has left.
 * Returns a step_result, or a negative errno. */
int archive_step(struct archive *archive, bool is_final);

#endif
