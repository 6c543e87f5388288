/* Hands out every block that survives of a run, archived or raw, finished or live. */
#ifndef ERGON_ANALYSIS_HOST_REPLAY_H
#define ERGON_ANALYSIS_HOST_REPLAY_H

#include "analysis/host/host.h"

/* A host and its processes stay as they are from `begin_host` to the end of `end_host`. */
struct replay_place {
    const struct run *run;
    const struct host *host;
    const struct process *process; /* one of `host->processes`; NULL in `begin_host` and `end_host` */
    uint32_t lane;
    uint32_t lane_index; /* numbers the host's lanes from 0, for a visitor's own table */
    bool follows_gap;    /* the lane's blocks just before this one are dropped or damaged */
};

/* Any may be NULL. Each block comes once, and in order within its lane; lanes are interleaved.
 * VERDICT_STOP ends the replay, after `end_host`. */
struct replay_visitor {
    void *context;
    void (*begin_host)(void *context, const struct replay_place *place);
    enum verdict (*spans)(void *context, const struct replay_place *place, struct spans_block *block);
    enum verdict (*readings)(void *context, const struct replay_place *place, struct sampler_block *block);
    enum verdict (*samples)(void *context, const struct replay_place *place, struct sampler_block *block);
    void (*end_host)(void *context, const struct replay_place *place);
};

/* Zero it to start, and free its `damage`. */
struct replay_losses {
    struct string_set damage;
    uint64_t dropped_segments; /* for --max-size */
    uint64_t unfinished;       /* processes that still run, or did not reach exit() */
};

/* Holds one host's summary and one segment at a time. Of a live run it gives what a host had recorded when
 * its turn came. Returns NULL, or a message for free() if `directory` is not a run that can be read. */
char *replay_run(const char *directory, const struct replay_visitor *visitor, struct replay_losses *losses);

/* Adds a warning for each loss. */
void replay_word_losses(const struct replay_losses *losses, struct string_set *warnings);

#endif
