/* Opens a run, finished or not, and hands out its contents. */
#ifndef ERGON_FORMAT_READER_H
#define ERGON_FORMAT_READER_H

#include "base/heap.h"
#include "format/decode.h"
#include "format/layout.h"
#include "format/meta.h"

struct run_lane {
    uint32_t number;
    VECTOR(uint32_t) segments; /* their indices, ascending */
};

struct run_process {
    char *directory;
    const char *name; /* the part of `directory` inside the run */
    VECTOR(struct run_lane) lanes;
};

struct run {
    struct run_marker marker;
    VECTOR(struct run_process) processes;
};

/* What a reader calls. Pointers are valid for the call only. */
struct run_visitor {
    void *context;
    void (*entry)(void *context, const struct meta_entry *entry);
    /* Returns false if the block's records turn out to be malformed. */
    bool (*spans)(void *context, struct spans_block *block);
    /* Data is missing; `message` names the file and the cause. */
    void (*damage)(void *context, const char *message);
};

struct lane_status {
    bool writer_lives;
    int write_error; /* the errno for which the lane's thread stopped recording, or 0 */
};

/* Returns NULL, or a message for free() that says why `directory` is not a readable run. */
char *run_open(struct run *run, const char *directory);

void run_close(struct run *run);

/* Returns the newest run in the current directory or in LAYOUT_DEFAULT_PARENT, for free(), or NULL. */
char *run_find_newest(void);

void run_read_meta(const struct run_process *process, const struct run_visitor *visitor);

/* Visits each block of a lane once, in order, and last the buffer's tail. */
struct lane_status run_read_lane(const struct run *run, const struct run_process *process,
                                 const struct run_lane *lane, const struct run_visitor *visitor);

/* Moves the buffers of dead writers into the run. Reading a lane does that too. */
void run_collect_tails(const char *directory);

#endif
