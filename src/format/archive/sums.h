/* One process's records, folded as far as they have been read. Its units are the process's own ids. */
#ifndef ERGON_FORMAT_ARCHIVE_SUMS_H
#define ERGON_FORMAT_ARCHIVE_SUMS_H

#include "format/archive/slowest.h"
#include "format/read/decode.h"

/* What a column holds. An event's is this plus its index. */
enum column_code {
    CODE_OF_TIME,
    CODE_OF_ENABLED,
    CODE_OF_MISSED,
    CODE_OF_FIRST_EVENT,
    COLUMN_CODES = CODE_OF_FIRST_EVENT + EVENT_INDICES_MAX,
};

static inline uint32_t column_code_of(const struct slot *slot)
{
    return slot->role == SLOT_EVENT     ? CODE_OF_FIRST_EVENT + slot->event
           : slot->role == SLOT_ENABLED ? CODE_OF_ENABLED
                                        : CODE_OF_MISSED;
}

struct sums_column {
    uint32_t code;
    uint32_t sources; /* a bit for each slot_source */
    bool derived;     /* some of it was extrapolated from the clock */
    bool shared;      /* it counts the whole process */
};

struct sums_root {
    uint32_t node;    /* not stored */
    uint32_t tid;     /* 0 for merged threads; format 1 has those in most of its sums by phase */
    uint32_t phase;   /* 0 in the sums by thread */
    uint32_t device;  /* if not 0, it has that device's dispatches and nothing else */
    uint64_t lead_ns; /* how long its threads had lived before their first records */
    char *thread_name;
};

struct open_span {
    uint32_t node;
    uint32_t last_child;
    struct open_entry entry;
    uint32_t assist_depth; /* of the innermost assist at or around it, or 0 */
    bool partial;
    bool resumed;      /* by phase: it began in an earlier phase */
    bool clipped;      /* not stored: an edge of the window has cut it */
    uint64_t start_ns; /* monotonic */

    struct span_sums {
        uint64_t start;
        uint64_t children;
        /* The totals of finished spans of its unit that it is the nearest such span to. For an assist, the
         * time of those inside it. */
        uint64_t same_unit;
        bool measured; /* its counter has worked throughout */
        bool ever_on;  /* it rotates, and was on for some stretch */
        bool ever_off;
        bool guessed; /* not stored: a part of it is a share of a stretch that the window has cut */
    } sums[];         /* by column */
};

/* By phase: what an open span has cost in each phase that it has left. That is tallied only when the span
 * ends, or turns out never to. */
struct span_parts {
    VECTOR(struct span_part {
        uint32_t node;
        VECTOR(struct span_sums) sums; /* `start` is the total */
    })
    parts;
    struct map index; /* by node; not stored */
};

void span_parts_free(struct span_parts *parts);

struct thread_column {
    /* What its spans can be charged for: pauses and ergon's own stretches never enter it. A span's total is
     * the difference of this sum between its begin and its end. */
    uint64_t running;
    uint64_t own;
    uint64_t assisted;    /* taken out of `running` at the end of each assist */
    uint64_t at_boundary; /* `running` at the last span boundary, when something rotates */
    bool counted;         /* the block has it */
    bool ever_counted;
    bool rotated;
    bool off;  /* it rotates, and is not in the current group */
    bool lost; /* since the last span boundary */

    /* Not stored. */
    bool is_observed; /* it was counted in the stretches that are being observed */
    uint32_t groups;
    uint64_t observed; /* in those */
    uint64_t gain;     /* in the stretch that the window is cutting */
};

/* A thread whose end has not been read. */
struct open_thread {
    uint32_t lane;
    uint32_t tid;
    uint32_t next_block;
    uint32_t phase;
    uint64_t last_ns; /* monotonic, at the end of the last block */
    struct thread_column *columns;
    uint64_t *extrapolated; /* of each slot that follows the clock, since its last reading */
    bool rotates;           /* some column does */
    uint64_t draw;
    bool next_filtered;
    uint32_t cpu_column; /* one that counts CPU time; failing that, COLUMN_TIME */

    uint32_t depth;
    uint32_t width;                  /* the columns that it and each span have room for */
    byte_string spans;               /* the first stands for the thread itself */
    VECTOR(struct span_parts) parts; /* by depth */
};

void open_thread_free(struct open_thread *thread);

/* The slots that it has room for. */
static inline uint32_t open_thread_slots(const struct open_thread *thread)
{
    return thread->width ? (uint32_t)max_u64(thread->width, MASK_BITS) : 0;
}

static inline size_t open_span_size(uint32_t width)
{
    return sizeof(struct open_span) + width * sizeof(struct span_sums);
}

struct misuse_count {
    enum misuse misuse;
    uint32_t unit;
    uint64_t times;
};

/* Zero it to start. */
struct misuses {
    VECTOR(struct misuse_count) counts;
    struct map index; /* not stored */
};

/* Zero it to start. */
struct sums {
    struct tree tree;
    VECTOR(struct sums_column) columns;
    VECTOR(struct sums_root) roots;
    VECTOR(struct open_thread) open_threads;
    struct misuses misuses;
    struct slowest slowest;
    uint64_t spans;
    uint64_t clipped_spans; /* not stored: those that a window has cut, with async spans and dispatches */
    int64_t open_spans;     /* not stored: those that never ended, once it is in a profile */
    uint64_t threads;
    uint64_t own_ns;
    uint64_t draws;
    bool has_untimed; /* dispatches, as an import can make */
    bool has_merged_threads;
    byte_string encoded;      /* not stored: see sums_deflate() */
    size_t nodes_after_merge; /* not stored: when ended threads were last looked for */
};

/* The columns from this one on are counted by devices alone, so spans need no room for them. */
uint32_t sums_thread_width(const struct sums *sums);

void code_sums(struct codec *codec, struct sums *sums);

/* What is stored after all else of a process, and is absent from some summaries of format 1. */
void code_sums_trailer(struct codec *codec, struct sums *sums);

/* Its slowest spans, and when its open spans began. Format 1 has neither. */
void code_sums_slowest(struct codec *codec, struct sums *sums);

/* Replaces `to`. */
void sums_copy(struct sums *to, struct sums *from);

/* For sums that have just been read: keeps them encoded, and of the tree only the roots, until
 * sums_inflate(). */
void sums_deflate(struct sums *sums);

/* Does nothing to sums that are not deflated. The limit of the slowest spans stays. */
void sums_inflate(struct sums *sums);

/* Frees only the tree, its roots and its slowest spans. */
void sums_free_tree(struct sums *sums);
void sums_free(struct sums *sums);

#endif
