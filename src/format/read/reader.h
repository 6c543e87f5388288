/* Opens a run, finished or not, and hands out the files of its processes. */
#ifndef ERGON_FORMAT_READ_READER_H
#define ERGON_FORMAT_READ_READER_H

#include "format/read/codec.h"
#include "format/read/decode.h"
#include "format/read/scanner.h"
#include "format/read/tail.h"
#include "format/record/layout.h"
#include "format/record/meta.h"
#include "format/record/telemetry.h"

/* Where in the volumes a segment is. */
struct salvaged_segment {
    uint32_t index;
    uint32_t volume;
    uint64_t offset;
};

/* Indices between two listed segments. */
struct segment_hole {
    uint32_t first;
    uint32_t end;
};

struct run_lane {
    uint32_t number;
    uint32_t first_segment; /* of those that were listed */
    uint32_t end_segment;   /* after the last */
    uint32_t segment_count; /* fewer than lie between those, if one is missing */
    VECTOR(struct segment_hole) holes;
    bool has_buffer;
    bool is_in_batch; /* its buffer is, and came with the listing */
    /* From salvage_host(). */
    VECTOR(struct salvaged_segment) salvaged; /* in order */
    uint32_t first_file;                      /* the first and end segments without those */
    uint32_t end_file;
    /* From run_take_tails(). */
    struct tail tail;
    int tail_error; /* a negative errno if it is lost */
};

/* The next block to read. Zero it to start. */
struct lane_cursor {
    uint32_t segment;
    uint64_t offset;
    uint64_t sequence;
};

struct run_process {
    char *directory;  /* or the file, for a segment that was handed to a consumer */
    const char *name; /* the part of `directory` inside the run */
    bool is_one_file;
    bool has_meta;
    bool vanished; /* its listing has turned out to be stale, as when it is archived */
    bool meta_is_torn;
    bool is_removed;       /* by this process, as its archiver */
    uint64_t final_blocks; /* the blocks of a sampler that has exited, if its reader says so */
    VECTOR(struct run_lane) lanes;

    /* Of a batch's member, which need have no directory. */
    const char *batch; /* the batch's directory; NULL for any other process */
    size_t batch_offset;
    byte_string batch_meta;
    bool was_running; /* when the batch was read */
    bool has_directory;

    /* If --max-size may have dropped a lane's first blocks, that is no damage. Reading then gives the
     * monotonic time from which every lane that is left has its records. */
    bool lacks_oldest;
    uint64_t whole_from_ns;

    /* From salvage_host(). Opens the cursor's segment at its offset, if a volume has it. */
    bool (*open_archived)(struct scanner *scanner, const struct run_process *process,
                          const struct run_lane *lane, const struct lane_cursor *cursor);
    struct salvaged_segment indexed_to; /* in the volumes */

    /* From salvage_host(), for a process that has no directory. */
    bool is_salvaged;
    uint64_t salvaged_start_ns;
    byte_string salvaged_meta;
    struct string_set salvaged_damage;
};

struct run_batch {
    char *directory;
    size_t first_member; /* these two are indices of the host's processes */
    size_t end_member;
    bool is_closed; /* it will get no more */
    int error;      /* a negative errno if members may be missing: -ENODATA if it has no buffer */
};

struct run_host {
    char *directory;
    const char *name; /* the part of `directory` inside the run */
    bool is_one_file;
    const char *marker_damage; /* of the run: "missing", "damaged" or NULL */
    /* From run_list_processes(). */
    VECTOR(struct run_process) processes;
    VECTOR(struct run_batch) batches;
    VECTOR(uint32_t) volumes;
};

struct run {
    struct run_marker marker;
    VECTOR(struct run_host) hosts;
    struct string_set left_out; /* messages on what is in the directory, and is no part of the run */
};

enum verdict {
    VERDICT_TAKEN,
    VERDICT_MALFORMED,
    VERDICT_STOP, /* the cursor stays before this block */
};

typedef enum verdict sampler_block_visitor(void *context, struct sampler_block *block);

/* What a reader calls; any may be NULL. Pointers are valid for the call only. */
struct lane_visitor {
    void *context;
    enum verdict (*spans)(void *context, struct spans_block *block);
    sampler_block_visitor *readings;
    sampler_block_visitor *samples;
    /* Gets messages that name a file and say why some of its data is missing. */
    struct string_set *damage;
    /* Whether `spans` would do nothing with a block. It sees only the prologue, which may be damaged. */
    bool (*ignores)(void *context, const struct spans_block *block);
};

/* Returns NULL unless the kind is a sampler's, and is wanted. */
static inline sampler_block_visitor *lane_visitor_for(const struct lane_visitor *visitor,
                                                      enum block_kind kind)
{
    return kind == BLOCK_READINGS ? visitor->readings : kind == BLOCK_STACK_SAMPLES ? visitor->samples : NULL;
}

/* Lists the hosts. Returns NULL, or a message for free() that says why `directory` is not a readable run.
 * Close it in either case. The id is 0 if the marker is damaged. */
char *run_open(struct run *run, const char *directory);

void run_close(struct run *run);

struct directory_entry {
    char *path;
    const char *name;
    /* For the functions below. */
    const char *directory;
    struct dirent **all;
    int count;
    int next;
};

struct directory_entry directory_open(const char *directory, int *error);
bool directory_next(struct directory_entry *entry);
void directory_close(struct directory_entry *entry);

/* Runs the next statement for each entry that is not hidden, numbers in names ascending. First it sets
 * `*error`, unless that is NULL, to 0 or a negative errno. */
#define DIRECTORY_EACH(entry, directory, error)                                                              \
    for (__attribute__((cleanup(directory_close))) struct directory_entry entry =                            \
             directory_open(directory, error);                                                               \
         directory_next(&(entry));)

/* Returns the newest run or bench in the current directory or in LAYOUT_DEFAULT_PARENT, for free(), or NULL.
 */
char *run_find_newest(void);

/* This machine's part of a run, which need not exist yet. free() its directory. */
struct run_host run_own_host(const char *run_directory);

bool run_host_is_own(const struct run_host *host);

/* Replaces any earlier listing. Returns NULL, or a message for free(). */
char *run_list_processes(struct run_host *host);

/* The next index at which there may be a segment. A stray file can have any. */
uint32_t run_next_segment(const struct run_lane *lane, uint32_t index);

/* Forgets each lane whose first segment is a copy of one in an earlier lane, and says so. */
void run_drop_copied_lanes(struct run_process *process, struct string_set *left_out);

/* Whether it has started no lane or segment since it was listed. */
bool run_process_is_as_listed(const struct run_process *process);

/* It changes when a process, a segment or a buffer comes or goes. */
uint64_t run_listing_signature(const struct run_host *host);

void run_forget_process(struct run_process *process);
void run_forget_processes(struct run_host *host);

/* Whether it has ended in a batch, which has all of it. */
static inline bool run_process_has_no_files(const struct run_process *process)
{
    return process->batch && !process->has_directory && !process->was_running;
}

/* Says why members of the host's batches may be missing. `is_live_elsewhere` excuses a buffer that is not
 * here. */
void run_check_batches(const struct run_host *host, bool is_live_elsewhere, struct string_set *damage);

/* Copies the buffers. Do it before reading the meta file, which then has every name that the lanes use. */
void run_take_tails(struct run_process *process, uint64_t run_id);

/* Gives the sound entries of the meta file, each as its kind, length and payload. A summary stores them so
 * too. */
void run_read_meta(struct run_process *process, byte_string *meta, struct string_set *damage);

/* Adds one more. */
void meta_add_entry(byte_string *meta, enum block_kind kind, const uint8_t *payload, size_t length);

/* Decodes the next of those; strings point into them. `payload` may be NULL. */
bool meta_next(struct wire_reader *meta, struct meta_entry *entry, struct wire_reader *payload);

/* Returns 0 if they do not say. */
uint64_t meta_start_ns(const byte_string *meta);

#define LANE_WITH_TAIL UINT32_MAX

/* Visits each block once, in order, from the cursor up to a segment, or through to the buffer's tail. */
void run_read_lane(struct run_process *process, const struct run_lane *lane, struct lane_cursor *cursor,
                   uint32_t end_segment, const struct lane_visitor *visitor);

/* The last block to read of a lane: a later one could use names that the meta file did not yet have. */
uint64_t run_last_sequence(const struct run_lane *lane);

/* Moves the buffers of this machine's dead writers into the run. Taking tails does that too. */
void run_collect_tails(const char *directory);

/* Sweeps up after all of this user's runs, in the default places and in `place` if that is not empty. Records
 * that a run still lacks go into it, or to the disk if it is full or cannot be found.
 *
 * The run `run_id` must be at `directory`, or removed: if it was moved, its records would be lost. */
void orphan_pools_remove(const char *directory, uint64_t run_id, const char *place);

#endif
