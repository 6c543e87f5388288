#include "analysis/fold/cursor.h"

#include <stdlib.h>

#define VISIT(cursor, what, ...)                                                                             \
    ((cursor)->is_inside && (cursor)->visitor->what ? (cursor)->visitor->what(cursor, __VA_ARGS__) : (void)0)

/* Open spans. */

void cursor_widen(struct cursor *cursor, uint32_t width)
{
    struct open_thread *thread = &cursor->thread;
    if (width <= thread->width)
        return;
    size_t old_size = open_span_size(thread->width);
    size_t old_slots = open_thread_slots(thread);
    ARRAY_WIDEN(thread->columns, thread->width, width);
    thread->width = width;
    cursor->span_size = open_span_size(width);
    if (old_slots != open_thread_slots(thread))
        ARRAY_WIDEN(thread->extrapolated, old_slots, open_thread_slots(thread));
    if (thread->spans.items) {
        size_t count = thread->depth + 1;
        thread->spans.items =
            table_widen(thread->spans.items, count, old_size, old_size, cursor->span_size - old_size);
        thread->spans.capacity = count * cursor->span_size;
    }
}

ALWAYS_INLINE struct open_span *open_top(struct cursor *cursor, struct open_entry entry,
                                         uint32_t assist_depth)
{
    struct open_thread *thread = &cursor->thread;
    if (UNLIKELY((thread->depth + 1) * cursor->span_size > thread->spans.capacity))
        VECTOR_RESERVE(&thread->spans, (thread->depth + 1) * cursor->span_size);
    struct open_span *span = cursor_top(cursor);
    *span = (struct open_span){.entry = entry, .assist_depth = assist_depth, .start_ns = cursor_now(cursor)};
    const struct thread_column *columns = thread->columns;
    for (size_t column = 0, width = thread->width; column < width; column++)
        span->sums[column] =
            (struct span_sums){.start = columns[column].running, .measured = columns[column].counted};
    return span;
}

struct open_span *cursor_push(struct cursor *cursor, struct open_entry entry)
{
    uint32_t around = cursor_span(cursor, cursor->thread.depth++)->assist_depth;
    return open_top(cursor, entry, entry.kind == OPEN_ASSIST ? cursor->thread.depth : around);
}

void cursor_mark_counted(const struct cursor *cursor, struct open_span *span)
{
    struct span_sums *sums = span->sums;
    THREAD_EACH_COLUMN(column, cursor) {
        if (column->rotated)
            *(column->off || column->lost ? &sums->ever_off : &sums->ever_on) = true;
        sums++;
    }
}

/* Closes what `span` has gained since its last boundary. Only if something rotates. */
static void observe(struct cursor *cursor, struct open_span *span, const struct open_span *child)
{
    cursor_mark_counted(cursor, span);
    THREAD_EACH_COLUMN(column, cursor) {
        column->observed = column->running - column->at_boundary;
        column->at_boundary = column->running;
        column->is_observed = !column->off && !column->lost;
        column->lost = false;
    }
    VISIT(cursor, observed, span, child);
}

ALWAYS_INLINE void announce(struct cursor *cursor, struct open_span *span)
{
    VISIT(cursor, span_begun, span);
    if (UNLIKELY(cursor->thread.rotates))
        observe(cursor, cursor_span(cursor, cursor->thread.depth - 1), span);
}

/* The counts of an assist are another span's, so they leave those that are open around it. */
static void take_out_assist(struct cursor *cursor, const struct open_span *assist)
{
    for (uint32_t number = COLUMN_TIME + 1; number < cursor->thread.width; number++) {
        struct thread_column *column = &cursor->thread.columns[number];
        if (!assist->sums[number].measured)
            continue;
        column->assisted += cursor_total(cursor, assist, number);
        column->at_boundary = column->running = assist->sums[number].start;
    }
}

ALWAYS_INLINE void end_span(struct cursor *cursor, enum span_end how)
{
    struct open_span *span = cursor_top(cursor);
    if (UNLIKELY(cursor->thread.rotates))
        observe(cursor, span, NULL);
    cursor->thread.depth--;
    bool is_empty = cursor_part_is_empty(cursor, span);
    bool assists = span->entry.kind == OPEN_ASSIST;
    VISIT(cursor, span_ended, span, how);
    if (UNLIKELY(assists) && !is_empty)
        take_out_assist(cursor, span);
    if (LIKELY(!cursor->thread.rotates) || is_empty)
        return;
    struct open_span *around = assists ? cursor_span(cursor, 0) : cursor_top(cursor);
    for (size_t column = 0, width = cursor->thread.width; column < width; column++) {
        around->sums[column].ever_on |= span->sums[column].ever_on;
        around->sums[column].ever_off |= span->sums[column].ever_off;
    }
}

/* The spans stay in memory above the top. */
static NOINLINE void end_spans_above(struct cursor *cursor, uint32_t depth, enum span_end how)
{
    while (cursor->thread.depth > depth)
        end_span(cursor, how);
}

static void open_thread(struct cursor *cursor, bool is_resumed)
{
    THREAD_EACH_COLUMN(column, cursor)
        column->running = column->own = column->assisted = column->at_boundary = 0;
    cursor->thread.depth = 0;
    struct open_span *thread = open_top(cursor, (struct open_entry){0}, 0);
    thread->resumed = is_resumed;
    VISIT(cursor, thread_begun, thread);
    cursor->lead_ns = 0;
}

static void close_thread(struct cursor *cursor, enum span_end how)
{
    end_spans_above(cursor, 0, how);
    if (cursor->thread.rotates)
        observe(cursor, cursor_top(cursor), NULL);
    VISIT(cursor, thread_ended, cursor_top(cursor));
}

/* Begins the thread anew, with the spans that it had up to `depth`. */
static void reopen_thread(struct cursor *cursor, uint32_t depth, bool is_resumed)
{
    open_thread(cursor, is_resumed);
    while (cursor->thread.depth < depth) {
        struct open_span before = *cursor_span(cursor, cursor->thread.depth + 1);
        struct open_span *span = cursor_push(cursor, before.entry);
        span->start_ns = before.start_ns;
        span->partial = before.partial;
        span->clipped = before.clipped || before.start_ns < cursor->window.start;
        span->resumed = is_resumed;
        announce(cursor, span);
    }
}

static void enter_phase(struct cursor *cursor, uint32_t phase)
{
    uint32_t depth = cursor->thread.depth;
    bool splits = cursor->splits_at_phases && cursor->is_inside && phase != cursor->thread.phase;
    if (splits)
        close_thread(cursor, SPAN_END_OF_PHASE);
    cursor->thread.phase = phase;
    if (splits)
        reopen_thread(cursor, depth, true);
}

void cursor_end_thread(struct cursor *cursor)
{
    if (cursor->in_thread)
        close_thread(cursor, SPAN_END_MISSING);
    cursor->in_thread = cursor->is_inside = false;
}

/* Counts. */

static struct slot_masks *masks_at(struct cursor *cursor, uint32_t mask)
{
    return mask ? &cursor->later_slots.items[mask - 1] : &cursor->slots;
}

ALWAYS_INLINE uint64_t *sum_of(struct thread_column *column, enum account account)
{
    return account == FOR_ERGON ? &column->own : &column->running;
}

ALWAYS_INLINE void add_slots(struct cursor *cursor, struct slot_masks *masks, uint32_t first,
                             enum account account, uint64_t elapsed_ns)
{
    struct thread_column *columns = cursor->thread.columns;
    for (uint64_t slots = masks->clocks & ~masks->pending; slots; slots &= slots - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(slots);
        *sum_of(&columns[masks->columns[slot]], account) += elapsed_ns;
        cursor->thread.extrapolated[first + slot] += elapsed_ns;
    }
    for (uint64_t slots = masks->pending; slots; slots &= slots - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(slots);
        *sum_of(&columns[masks->columns[slot]], account) +=
            masks->timing >> slot & 1
                ? cursor_take_reading(cursor, first + slot, masks->counts[slot], elapsed_ns)
                : masks->counts[slot];
    }
    masks->pending = 0;
}

/* What is pending at a pause goes with the next stretch. */
ALWAYS_INLINE void add_counts(struct cursor *cursor, enum account account, uint64_t elapsed_ns)
{
    if (account == FOR_NOBODY)
        return;
    *sum_of(&cursor->thread.columns[COLUMN_TIME], account) += elapsed_ns;
    add_slots(cursor, &cursor->slots, 0, account, elapsed_ns);
    for (uint32_t mask = 1; UNLIKELY(mask <= cursor->later_slots.count); mask++)
        add_slots(cursor, masks_at(cursor, mask), mask * MASK_BITS, account, elapsed_ns);
}

void cursor_move_to(struct cursor *cursor, uint64_t block_ticks, uint64_t block_ns)
{
    add_counts(cursor, FOR_SPANS, block_ns - cursor->block_ns);
    cursor->block_ticks = block_ticks;
    cursor->block_ns = block_ns;
}

static void take_counts(struct cursor *cursor, const struct record *record)
{
    struct slot_masks *masks = masks_at(cursor, record->mask);
    for (uint64_t slots = record->slots & masks->stored; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        masks->counts[slot] = record->counts[slot] + (masks->pending >> slot & 1 ? masks->counts[slot] : 0);
        masks->pending |= 1ULL << slot;
    }
}

static void stop_measuring(struct cursor *cursor, uint32_t column)
{
    for (uint32_t depth = 1; depth <= cursor->thread.depth; depth++)
        cursor_span(cursor, depth)->sums[column].measured = false;
}

static void lose_counts(struct cursor *cursor, const struct record *record)
{
    const struct slot_masks *masks = masks_at(cursor, record->mask);
    for (uint64_t slots = record->slots & masks->stored; slots; slots &= slots - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(slots);
        struct thread_column *column = &cursor->thread.columns[masks->columns[slot]];
        cursor->thread.extrapolated[record->mask * MASK_BITS + slot] = 0;
        column->lost = true;
        if (!column->rotated)
            stop_measuring(cursor, masks->columns[slot]);
    }
}

static void enter_group(struct cursor *cursor, uint32_t group)
{
    THREAD_EACH_COLUMN(column, cursor)
        column->off = column->rotated && !(group && column->groups >> (group - 1) & 1);
}

/* Returns whether it gets a column of its own. */
static bool map_slot(struct cursor *cursor, const struct slot *slot, uint32_t index)
{
    struct open_thread *thread = &cursor->thread;
    bool is_known = slot->role < SLOT_ROLE_COUNT && slot->source < SOURCE_COUNT &&
                    (slot->role != SLOT_EVENT || slot->event < EVENT_INDICES_MAX);
    uint32_t number =
        is_known && cursor->visitor->column ? cursor->visitor->column(cursor, slot) : COLUMN_TIME;
    cursor_widen(cursor, number + 1);
    struct slot_masks *masks = masks_at(cursor, index / MASK_BITS);
    uint64_t bit = MASK_BIT(index);
    masks->listed |= bit;
    if (number == COLUMN_TIME || index >= open_thread_slots(thread))
        return false;
    masks->columns[index % MASK_BITS] = (uint16_t)number;
    masks->stored |= bit;
    masks->clocks |= slot->follows_clock ? bit : 0;
    /* The time enabled is cut to the stretch, and scaling magnifies any excess of the time missed over it. */
    masks->timing |=
        slot->follows_clock || (slot->role == SLOT_MISSED && slot->source != SOURCE_PROCESS) ? bit : 0;
    if (slot->follows_clock && thread->cpu_column == COLUMN_TIME)
        thread->cpu_column = number;

    struct thread_column *column = &thread->columns[number];
    bool is_own = !column->counted;
    column->counted = column->ever_counted = true;
    column->groups = slot->role == SLOT_EVENT ? process_event(cursor->process, slot->event).groups : 0;
    thread->rotates |= column->rotated = column->groups != 0;
    return is_own;
}

static void map_slots(struct cursor *cursor, const struct spans_prologue *prologue)
{
    struct open_thread *thread = &cursor->thread;
    THREAD_EACH_COLUMN(column, cursor)
        column->counted = column->rotated = false;
    thread->columns[COLUMN_TIME].counted = thread->columns[COLUMN_TIME].ever_counted = true;
    thread->cpu_column = COLUMN_TIME;
    thread->rotates = false;
    cursor->later_slots.count = excess(MASKS_FOR(prologue->slot_count), 1);
    VECTOR_RESERVE(&cursor->later_slots, cursor->later_slots.count);
    for (uint32_t mask = 0; mask <= cursor->later_slots.count; mask++)
        memset(masks_at(cursor, mask), 0, offsetof(struct slot_masks, columns));
    cursor->slots_are_apart = true;
    for (uint32_t i = 0; i < prologue->slot_count; i++)
        cursor->slots_are_apart &= map_slot(cursor, &prologue->slots[i], i);
    enter_group(cursor, prologue->group);
    for (uint32_t column = 0; column < thread->width; column++)
        if (!thread->columns[column].counted)
            stop_measuring(cursor, column);
}

static void forget_extrapolated(struct open_thread *thread)
{
    memset(thread->extrapolated, 0, open_thread_slots(thread) * sizeof *thread->extrapolated);
}

/* The window. */

static void enter_window(struct cursor *cursor)
{
    cursor->is_inside = true;
    reopen_thread(cursor, cursor->thread.depth, false);
}

static void leave_window(struct cursor *cursor)
{
    if (!cursor->is_inside)
        return;
    uint32_t depth = cursor->thread.depth;
    for (uint32_t above = 1; above <= depth; above++)
        cursor_span(cursor, above)->clipped = true;
    close_thread(cursor, SPAN_END_REACHED);
    cursor->is_inside = false;
    cursor->has_left = true;
    cursor->thread.depth = depth;
}

/* Of a stretch that an edge cuts, the window gets each count's share by time. That is exact only for a count
 * that stood still, or kept pace with the time. */
static NOINLINE void add_cut_stretch(struct cursor *cursor, enum account account, struct interval whole)
{
    struct interval part = interval_overlap(whole, cursor->window);
    uint64_t whole_ns = interval_length(whole);
    THREAD_EACH_COLUMN(column, cursor)
        column->gain = *sum_of(column, account);
    add_counts(cursor, account, whole_ns);
    THREAD_EACH_COLUMN(column, cursor)
        *sum_of(column, account) -= column->gain = *sum_of(column, account) - column->gain;
    cursor->block_ns = part.start - cursor->block_start_ns;
    if (!cursor->is_inside)
        enter_window(cursor);
    cursor->block_ns = part.end - cursor->block_start_ns;
    for (uint32_t number = 0; number < cursor->thread.width; number++) {
        struct thread_column *column = &cursor->thread.columns[number];
        *sum_of(column, account) += share_by_time(column->gain, interval_length(part), whole_ns);
        bool is_guess = column->gain && column->gain != whole_ns && interval_length(part) != whole_ns;
        for (uint32_t depth = 0; is_guess && depth <= (account == FOR_SPANS ? cursor->thread.depth : 0);
             depth++)
            cursor_span(cursor, depth)->sums[number].guessed = true;
    }
    VISIT(cursor, stretch, account, interval_length(part));
    if (part.end < whole.end)
        leave_window(cursor);
    cursor->block_ns = whole.end - cursor->block_start_ns;
}

/* Converting the running tick count, and not each stretch, keeps rounding from adding up. */
ALWAYS_INLINE void pass_time(struct cursor *cursor, const struct record *record, uint64_t rate)
{
    enum account account = record->type == RECORD_OWN      ? FOR_ERGON
                           : record->type == RECORD_PAUSED ? FOR_NOBODY
                                                           : FOR_SPANS;
    struct interval stretch = {.start = cursor_now(cursor)};
    cursor->block_ns = clock_ticks_to_ns(cursor->block_ticks += record->ticks, rate);
    stretch.end = cursor_now(cursor);
    if (UNLIKELY(cursor->may_meet_edge)) {
        if (stretch.end > cursor->window.start && stretch.start < cursor->window.end && !cursor->has_left) {
            add_cut_stretch(cursor, account, stretch);
            /* A span that ends on the edge is whole, and one that begins on it is outside. */
            if (stretch.end == cursor->window.end && record->type != RECORD_END)
                leave_window(cursor);
            return;
        }
        if (stretch.start >= cursor->window.end &&
            (stretch.end > stretch.start || record->type != RECORD_END))
            leave_window(cursor);
    }
    add_counts(cursor, account, stretch.end - stretch.start);
    VISIT(cursor, stretch, account, stretch.end - stretch.start);
}

/* Blocks. */

/* Blocks are missing, or were skipped. Of the spans that were open, those that still seem to be have lost a
 * part, unless that lies before the window. */
static void bridge_gap(struct cursor *cursor, const struct spans_block *block, uint64_t start_ns)
{
    uint32_t kept = 0;
    while (kept < cursor->thread.depth && kept < block->prologue.depth &&
           cursor_span(cursor, kept + 1)->entry.id == block->open_spans[kept].id &&
           cursor_span(cursor, kept + 1)->entry.kind == block->open_spans[kept].kind)
        kept++;
    end_spans_above(cursor, kept, SPAN_END_MISSING);
    cursor->block_start_ns = start_ns;
    cursor->block_ns = 0;
    enter_phase(cursor, block->prologue.phase);
    while (cursor->thread.depth < block->prologue.depth)
        announce(cursor, cursor_push(cursor, block->open_spans[cursor->thread.depth]));
    bool is_before = cursor->window.end && start_ns <= cursor->window.start;
    for (uint32_t depth = 1; depth <= cursor->thread.depth; depth++)
        *(is_before ? &cursor_span(cursor, depth)->clipped : &cursor_span(cursor, depth)->partial) = true;
    forget_extrapolated(&cursor->thread);
}

static void start_block(struct cursor *cursor, const struct spans_block *block)
{
    const struct spans_prologue *prologue = &block->prologue;
    struct open_thread *thread = &cursor->thread;
    struct interval window = cursor->window;
    uint64_t start_ns = prologue->start.monotonic_ns;
    if (window.end && start_ns >= window.end)
        leave_window(cursor);
    cursor->has_left &= cursor->in_thread;
    bool starts_inside =
        !window.end || (start_ns >= window.start && start_ns < window.end && !cursor->has_left);
    text_copy(cursor->thread_name, sizeof cursor->thread_name, prologue->thread_name);
    if (!cursor->in_thread) {
        cursor_widen(cursor, 1);
        cursor->in_thread = true;
        cursor->is_inside = starts_inside;
        cursor->lead_ns =
            min_u64(prologue->lead_ns, window.end ? excess(start_ns, window.start) : UINT64_MAX);
        thread->tid = prologue->tid;
        thread->next_block = 0;
        thread->phase = prologue->phase;
        THREAD_EACH_COLUMN(column, cursor)
            column->ever_counted = false;
        forget_extrapolated(thread);
        open_thread(cursor, false);
    }
    map_slots(cursor, prologue);
    if (prologue->thread_block != thread->next_block || prologue->depth != thread->depth)
        bridge_gap(cursor, block, start_ns);
    thread->next_block = prologue->thread_block + 1;
    cursor->block_start_ns = start_ns;
    cursor->block_ticks = cursor->block_ns = 0;
    if (starts_inside && !cursor->is_inside)
        enter_window(cursor);
    cursor->may_meet_edge =
        window.end && !(starts_inside && block->head.end_tick && block->head.end_monotonic_ns < window.end);
    if (cursor->visitor->block_started)
        cursor->visitor->block_started(cursor, block);
}

static bool occupies_no_thread(const struct record *record)
{
    return record->type == RECORD_ASYNC_BEGIN || record->type == RECORD_ASYNC_END ||
           record->type == RECORD_DISPATCH || record->type == RECORD_PAUSE_CHANGE;
}

static bool enters_phase(const struct record *record)
{
    return record->type == RECORD_PHASE || record->type == RECORD_PHASE_NOTICED;
}

static void take_untimed(struct cursor *cursor, const struct record *record)
{
    const struct thread_column *time = &cursor->thread.columns[COLUMN_TIME];
    /* Only after a pause does a draw come in the middle of a stretch. */
    if (record->type == RECORD_GROUP && cursor->thread.rotates && time->running != time->at_boundary)
        observe(cursor, cursor_top(cursor), NULL);
    if (cursor->visitor->record && (cursor->is_inside || occupies_no_thread(record)))
        cursor->visitor->record(cursor, record);
    if (record->type == RECORD_COUNTS)
        take_counts(cursor, record);
    else if (record->type == RECORD_COUNTS_LOST)
        lose_counts(cursor, record);
    else if (record->type == RECORD_GROUP)
        enter_group(cursor, record->group);
    else if (record->type == RECORD_FILTERED)
        cursor->thread.next_filtered = true;
    else if (enters_phase(record))
        enter_phase(cursor, record->unit);
}

/* Returns false at a record that cannot be where it is. */
static bool read_records(struct cursor *cursor, struct spans_block *block)
{
    struct open_thread *thread = &cursor->thread;
    void (*fast_path)(struct cursor *, struct spans_block *) =
        cursor->may_meet_edge ? NULL : cursor->visitor->fast_path;
    for (struct record record; cursor->in_thread && decode_record(block, &record);) {
        if (!record_is_timed(record.type)) {
            take_untimed(cursor, &record);
            continue;
        }
        bool begins = record.type == RECORD_BEGIN || record.type == RECORD_ASSIST;
        if (begins ? thread->depth == DEPTH_MAX : record.type == RECORD_END && !thread->depth)
            return false;
        pass_time(cursor, &record, block->rate);
        if (begins) {
            enum open_kind kind = record.type == RECORD_ASSIST ? OPEN_ASSIST
                                  : thread->next_filtered      ? OPEN_FILTERED
                                                               : OPEN_SPAN;
            thread->next_filtered &= kind == OPEN_ASSIST;
            announce(cursor, cursor_push(cursor, (struct open_entry){record.unit, kind}));
        } else if (record.type == RECORD_END) {
            end_span(cursor, SPAN_END_REACHED);
        } else {
            if (record.type == RECORD_THREAD_END)
                cursor_end_thread(cursor);
            continue;
        }
        if (fast_path && !thread->next_filtered)
            fast_path(cursor, block);
    }
    return true;
}

/* For a block that stands for no thread, or lies outside the window: work that occupies no thread can overlap
 * the window, wherever it was recorded. All such work has a path. So can a pause. */
static void pass_over(struct cursor *cursor, struct spans_block *block)
{
    bool has_any =
        !block->prologue.tid || cursor->process->paths.count || process_has_unlisted_pauses(cursor->process);
    leave_window(cursor);
    cursor->in_thread = false;
    cursor->thread.tid = block->prologue.tid;
    cursor->thread.phase = block->prologue.phase;
    for (struct record record; has_any && decode_record(block, &record);) {
        if (enters_phase(&record))
            cursor->thread.phase = record.unit;
        else if (occupies_no_thread(&record) && cursor->visitor->record)
            cursor->visitor->record(cursor, &record);
    }
}

enum verdict cursor_read(void *context, struct spans_block *block)
{
    struct cursor *cursor = context;
    const struct spans_prologue *prologue = &block->prologue;
    struct interval extent = {prologue->start.monotonic_ns, block->head.end_monotonic_ns};
    if (prologue->tid != cursor->thread.tid || !prologue->thread_block)
        cursor_end_thread(cursor);
    bool is_outside = cursor->window.end && block->head.end_tick &&
                      (extent.end < cursor->window.start || extent.start >= cursor->window.end);
    bool is_sound = true;
    if (!prologue->tid || is_outside) {
        pass_over(cursor, block);
        cursor->block_start_ns = max_u64(extent.start, extent.end);
        cursor->block_ns = 0;
    } else {
        start_block(cursor, block);
        is_sound = read_records(cursor, block);
    }
    cursor->thread.last_ns = cursor_now(cursor);
    if (is_sound && !block->records.failed)
        return VERDICT_TAKEN;
    /* What follows a malformed record is a gap. */
    cursor->thread.next_block = 0;
    return VERDICT_MALFORMED;
}

void cursor_resume(struct cursor *cursor, struct open_thread thread)
{
    open_thread_free(&cursor->thread);
    cursor->thread = thread;
    cursor->in_thread = cursor->is_inside = thread.spans.items;
    cursor->span_size = open_span_size(thread.width);
    cursor->block_start_ns = thread.last_ns;
    cursor->block_ns = 0;
    cursor->thread_name[0] = '\0';
}

void cursor_free(struct cursor *cursor)
{
    open_thread_free(&cursor->thread);
    free(cursor->later_slots.items);
}
