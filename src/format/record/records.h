/* What a block of spans holds, and how the probe writes it. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_RECORDS_H
#define ERGON_FORMAT_RECORD_RECORDS_H

#include "base/clock.h"
#include "format/record/wire.h"

#define EVENTS_MAX 4096                     /* of one run */
#define EVENT_INDICES_MAX (EVENTS_MAX + 64) /* a program's own counters are numbered on from the events */

/* A set of slots or events is stored as masks of this many bits. Most threads need only the first. */
#define MASK_BITS 64
#define MASKS_FOR(count) (((count) + MASK_BITS - 1) / MASK_BITS)
#define MASK_BIT(index) (1ULL << (index) % MASK_BITS)
#define THREAD_SLOTS_MAX                                                                                     \
    (17 * MASK_BITS) /* 1,024 events, the hardware's times and a program's own counters */
#define GROUPS_MAX 32
#define DEPTH_MAX 16384
#define THREAD_NAME_SIZE 16

/* Stands for an assist where a unit id is expected. */
#define ASSIST_UNIT (UINT32_MAX - 1)

/* A slot is one column of a thread's counts. */
enum slot_role {
    SLOT_EVENT,
    SLOT_ENABLED, /* ns for which the hardware counters were wanted */
    SLOT_MISSED,  /* ns of those for which the kernel had taken them away */
    SLOT_ROLE_COUNT,
};

enum slot_source {
    SOURCE_READ,     /* read() at every boundary */
    SOURCE_CACHED,   /* read() only when the count can have moved */
    SOURCE_USER,     /* rdpmc or mrs */
    SOURCE_USAGE,    /* getrusage() or the thread's CPU clock */
    SOURCE_PROCESS,  /* counters over the whole process */
    SOURCE_CALLBACK, /* the program's own */
    SOURCE_COUNT,
};

struct slot {
    uint8_t role;
    uint8_t source;
    bool follows_clock; /* between two readings, the count advances with the time */
    uint32_t event;     /* SLOT_EVENT: the index of its BLOCK_EVENT */
};

/* The start of the payload, at fixed offsets because the end is filled in last. */
struct spans_head {
    uint64_t sequence; /* in the lane, from 0 */
    uint64_t end_tick; /* both 0 while the block is open */
    uint64_t end_monotonic_ns;
};

/* What lets a block be decoded alone. The open spans follow it, outermost first. */
struct spans_prologue {
    uint32_t tid;
    uint32_t thread_block; /* how many blocks the thread wrote before this one */
    char thread_name[THREAD_NAME_SIZE];
    struct clock_anchor start;
    uint64_t rate;    /* for use while the block has no end: see clock_rate() */
    uint64_t lead_ns; /* how long the thread had lived when its first block started */
    uint32_t group;   /* from 1; 0 if nothing rotates */
    uint32_t phase;   /* a unit id; 0 before the first */
    uint32_t slot_count;
    const struct slot *slots;
    const uint64_t *counts; /* only written */
    uint32_t depth;
};

/* The low three bits of a record's first byte. */
enum record_tag {
    TAG_TYPED = 0,   /* the other five bits are a record_type; varints follow */
    TAG_BEGIN32 = 1, /* and every other odd value */
    TAG_END16 = 2,
    TAG_BEGIN48 = 4,
    TAG_END32 = 6,
};

#define BEGIN32_UNIT_BITS 12
#define BEGIN32_TICK_BITS 19
#define BEGIN48_UNIT_BITS 20
#define BEGIN48_TICK_BITS 25
#define END16_TICK_BITS 13
#define END32_TICK_BITS 29

/* What a record is, once decoded. The numbers are stored, as a typed record's type or a sized one's kind. */
enum record_type {
    /* Each of these ends a stretch, and starts with its length in ticks. */
    RECORD_BEGIN = 1,
    RECORD_END = 2,
    RECORD_MARK = 3,   /* nothing happened but the end of the stretch */
    RECORD_OWN = 4,    /* the stretch was ergon's own work */
    RECORD_PAUSED = 5, /* the stretch is left out */
    RECORD_THREAD_END = 6,
    RECORD_ASSIST = 14, /* like a begin; the end of a span ends it */

    RECORD_GROUP = 7,  /* a new draw, which may be of the same group */
    RECORD_COUNTS = 8, /* of the stretch that the next of the above ends */
    RECORD_COUNTS_LOST = 9,
    RECORD_FILTERED = 13, /* the next span to begin counts no events */
    RECORD_PHASE = 15,
    RECORD_PHASE_NOTICED = 16, /* another thread entered it, some time in the last stretch */
    RECORD_LABEL = 20,         /* these two are of the innermost open span */
    RECORD_AMOUNT = 21,

    /* These are written as sized records, and format 1 has them as typed ones. */
    RECORD_ASYNC_BEGIN = 10,
    RECORD_ASYNC_END = 11,
    RECORD_MISUSE = 12,
    RECORD_DISPATCH = 17,

    /* Only sized: the process paused or resumed, and its meta file lists no more such changes. */
    RECORD_PAUSE_CHANGE = 24,

    /* Forms of storage. Of these, only RECORD_SIZED is ever decoded: for a kind that is not known. */
    RECORD_WIDE_DISPATCH = 18, /* format 1: a dispatch with later counts */
    RECORD_LATER_MASK = 19,    /* which slots the next record is of */
    RECORD_SIZED = 22,         /* a kind, a length and its fields */
    RECORD_SIZED_TIMED = 23,   /* ticks, and then the same; one that is not known is a RECORD_MARK */
    RECORD_SHORT_COUNTS = 25,  /* a RECORD_COUNTS whose mask and counts have 16 bits each */
    RECORD_SHORT_OWN = 26,     /* a RECORD_OWN whose ticks have 16 bits */
};

/* The cursor moves the time on for each of these, whatever else it does. */
static inline bool record_is_timed(enum record_type type)
{
    return type <= RECORD_THREAD_END || type == RECORD_ASSIST;
}

enum misuse {
    MISUSE_STRAY_END,
    MISUSE_END_SKIPPED,
    MISUSE_ZERO_ID,
    MISUSE_BAD_TOKEN,
    MISUSE_TOO_DEEP,
    MISUSE_TOO_MANY_ASYNC,
    MISUSE_REENTERED,
    MISUSE_BAD_ASSIST,
    MISUSE_OVERLAP,
    MISUSE_COUNTER_FELL,
    MISUSE_LATE_PHASE, /* found by the fold, not recorded */
    MISUSE_COUNT,
};

/* Of a process's phase, or of whether it is paused. */
struct state_change {
    uint64_t time_ns; /* monotonic */
    uint32_t state;
};

struct async_span {
    uint32_t path;
    uint32_t owner_tid;
    bool begin_recorded;
    uint64_t start_ns; /* monotonic */
    uint64_t elapsed_ns;
    uint64_t paused_ns; /* part of elapsed_ns */
};

enum dispatch_kind {
    DISPATCH_KERNEL,
    DISPATCH_FILTERED, /* a kernel that a filter left with its time alone */
    DISPATCH_TRANSFER,
};

/* The numbers are stored: only append. */
enum dispatch_detail {
    DETAIL_GRID_X, /* in work-items */
    DETAIL_GRID_Y,
    DETAIL_GRID_Z,
    DETAIL_WORKGROUP_X,
    DETAIL_WORKGROUP_Y,
    DETAIL_WORKGROUP_Z,
    DETAIL_LOCAL_BYTES,
    DETAIL_SCRATCH_BYTES,
    DETAIL_VECTOR_REGISTERS,
    DETAIL_ACCUMULATOR_REGISTERS,
    DETAIL_SCALAR_REGISTERS,
    DETAIL_CORRELATION, /* the runtime's id for the launch */
    DETAIL_STREAM,
    DETAIL_BYTES,     /* of a transfer */
    DETAIL_LAUNCH_NS, /* monotonic */
    DETAIL_COUNT,
};

/* Work that ran on a device. Whichever thread learns that it has ended records it. */
struct dispatch {
    uint32_t path; /* the launching span's, and then its own unit */
    uint32_t owner_tid;
    uint32_t phase; /* at its launch */
    uint32_t device;
    enum dispatch_kind kind;
    uint64_t number;   /* among the process's kernels, from 1; 0 for a transfer */
    uint64_t queue;    /* from 1 */
    uint64_t start_ns; /* monotonic */
    uint64_t duration_ns;
    uint64_t draw; /* dispatches of a device that share it were counted under one choice of group */
    uint64_t details[DETAIL_COUNT]; /* 0 where not known */
    /* Use dispatch_add_count() and DISPATCH_EACH_COUNT(). Events from MASK_BITS on lie outside the structure,
     * as they are stored, so that a dispatch without them is no larger. */
    uint8_t *later_counts;
    size_t later_size;
    uint64_t events;            /* a bit for each lower event index that was counted */
    uint64_t counts[MASK_BITS]; /* by event index */
};

/* The room that `later_counts` needs, where event indices are below `event_count`. */
#define DISPATCH_LATER_ROOM(event_count)                                                                     \
    ((event_count) > MASK_BITS ? ((event_count)-MASK_BITS) * (2 + (size_t)WIRE_VARINT_MAX) : 0)

/* Without the later counts. */
#define DISPATCH_SIZE_MAX (5 + (13 + DETAIL_COUNT + MASK_BITS) * WIRE_VARINT_MAX)

/* At most once for each event. */
static inline void dispatch_add_count(struct dispatch *dispatch, uint32_t event, uint64_t count)
{
    if (event < MASK_BITS) {
        dispatch->events |= 1ULL << event;
        dispatch->counts[event] = count;
        return;
    }
    uint8_t *end = wire_put(wire_put(dispatch->later_counts + dispatch->later_size, event), count);
    dispatch->later_size = (size_t)(end - dispatch->later_counts);
}

struct dispatch_count {
    uint32_t event;
    uint64_t value;
    uint64_t events_left;
    size_t later_offset;
};

ALWAYS_INLINE bool dispatch_next_count(const struct dispatch *dispatch, struct dispatch_count *count)
{
    if (count->events_left) {
        count->event = (uint32_t)__builtin_ctzll(count->events_left);
        count->value = dispatch->counts[count->event];
        count->events_left &= count->events_left - 1;
        return true;
    }
    if (LIKELY(count->later_offset == dispatch->later_size))
        return false;
    struct wire_reader in = {.next = dispatch->later_counts + count->later_offset,
                             .end = dispatch->later_counts + dispatch->later_size};
    count->event = wire_get_below(&in, EVENT_INDICES_MAX);
    count->value = wire_get(&in);
    count->later_offset = (size_t)(in.next - dispatch->later_counts);
    return !in.failed;
}

#define DISPATCH_EACH_COUNT(count, dispatch)                                                                 \
    for (struct dispatch_count count = {.events_left = (dispatch)->events};                                  \
         dispatch_next_count(dispatch, &(count));)

/* No other record is longer. The writers below may touch, without using, up to 8 bytes. */
#define RECORD_SIZE_MAX (3 + (MASK_BITS + 1) * WIRE_VARINT_MAX)

uint8_t *record_put_prologue(uint8_t *out, const struct spans_prologue *prologue);
uint8_t *record_put_async(uint8_t *out, enum record_type type, const struct async_span *span);
uint8_t *record_put_dispatch(uint8_t *out, const struct dispatch *dispatch);
uint8_t *record_put_pause_change(uint8_t *out, struct state_change change);
uint8_t *record_put_misuse(uint8_t *out, enum misuse misuse, uint32_t unit, uint64_t times);

enum open_kind {
    OPEN_SPAN,
    OPEN_FILTERED,
    OPEN_ASSIST,
};

/* `id` is a unit's, or for an assist a path's. */
static inline uint8_t *record_put_open_span(uint8_t *out, uint32_t id, enum open_kind kind)
{
    return wire_put(out, (uint64_t)id << 2 | kind);
}

ALWAYS_INLINE uint8_t *record_put_packed(uint8_t *out, uint64_t bits, size_t size)
{
    memcpy(out, &bits, sizeof bits);
    return out + size;
}

ALWAYS_INLINE uint8_t *record_put(uint8_t *out, enum record_type type, uint64_t first_field)
{
    if (type == RECORD_OWN && LIKELY(first_field <= UINT16_MAX))
        return record_put_packed(out, RECORD_SHORT_OWN << 3 | TAG_TYPED | first_field << 8, 3);
    *out = (uint8_t)(type << 3 | TAG_TYPED);
    return wire_put(out + 1, first_field);
}

ALWAYS_INLINE uint8_t *record_put_begin(uint8_t *out, uint64_t ticks, uint64_t unit)
{
    if (LIKELY((ticks >> BEGIN32_TICK_BITS | unit >> BEGIN32_UNIT_BITS) == 0))
        return record_put_packed(out, TAG_BEGIN32 | unit << 1 | ticks << (1 + BEGIN32_UNIT_BITS), 4);
    if ((ticks >> BEGIN48_TICK_BITS | unit >> BEGIN48_UNIT_BITS) == 0)
        return record_put_packed(out, TAG_BEGIN48 | unit << 3 | ticks << (3 + BEGIN48_UNIT_BITS), 6);
    return wire_put(record_put(out, RECORD_BEGIN, ticks), unit);
}

ALWAYS_INLINE uint8_t *record_put_end(uint8_t *out, uint64_t ticks)
{
    if (LIKELY(ticks >> END16_TICK_BITS == 0))
        return record_put_packed(out, TAG_END16 | ticks << 3, 2);
    if (ticks >> END32_TICK_BITS == 0)
        return record_put_packed(out, TAG_END32 | ticks << 3, 4);
    return record_put(out, RECORD_END, ticks);
}

ALWAYS_INLINE uint8_t *record_put_assist(uint8_t *out, uint64_t ticks, uint32_t path)
{
    return wire_put(record_put(out, RECORD_ASSIST, ticks), path);
}

/* Goes before a RECORD_COUNTS or RECORD_COUNTS_LOST, whose first slot is then `mask` times MASK_BITS. */
ALWAYS_INLINE uint8_t *record_choose_mask(uint8_t *out, uint32_t mask)
{
    return UNLIKELY(mask) ? record_put(out, RECORD_LATER_MASK, mask) : out;
}

/* Writes `counts[slot]` for each slot whose bit is set in `slots`. A reader takes the short form in one load,
 * and it suits the short stretches, which are the ones that come in great numbers. */
ALWAYS_INLINE uint8_t *record_put_counts(uint8_t *out, uint64_t slots, const uint64_t *counts)
{
    uint64_t all_bits = slots;
    uint8_t *end = record_put_packed(out, RECORD_SHORT_COUNTS << 3 | TAG_TYPED | slots << 8, 3);
    for (uint64_t left = slots; left; left &= left - 1) {
        all_bits |= counts[__builtin_ctzll(left)];
        end = record_put_packed(end, counts[__builtin_ctzll(left)], 2);
    }
    if (LIKELY(all_bits <= UINT16_MAX))
        return end;
    out = record_put(out, RECORD_COUNTS, slots);
    for (; slots; slots &= slots - 1)
        out = wire_put(out, counts[__builtin_ctzll(slots)]);
    return out;
}

#endif
