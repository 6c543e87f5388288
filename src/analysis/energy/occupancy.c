/* Finds for how long each path ran in each cell. A block has its open spans, so this needs no fold before it,
 * and can read the same block again for a later time. */
#include <stdlib.h>

#include "analysis/energy/containment.h"
#include "analysis/energy/ledger.h"
#include "analysis/fold/cursor.h"
#include "base/hash.h"

/* Pauses, and work outside spans. They get a power, so that they are not taken for idling, but no share. */
#define OTHER_NODE 0

#define RECENT_STEPS 4096
#define BURST_DEPTH 64

struct walk {
    struct cursor cursor; /* a span's `node` is the ledger's */
    struct ledger *ledger;
    const process_list *processes;
    uint64_t from_ns;
    uint64_t until_ns;
    struct map roots;
    VECTOR(uint32_t) latest; /* by node: its last occupancy, plus 1 */
    /* The cell that was last added to. */
    uint32_t cell;
    uint64_t cell_start_ns;
    uint64_t cell_end_ns;

    bool writer_lives;
    bool stopped;
    struct map names; /* by the process's id: the ledger's plus 1 */
    struct recent_step {
        uint64_t key; /* the parent, and the process's id */
        uint32_t node;
    } * recent_steps;
    struct map path_nodes;
    struct map device_roots;

    /* The block being read. */
    const struct spans_block *block;
    uint32_t root; /* the node of its thread's latest phase, or 0 */
    bool is_done;
    uint64_t cpu_before_ns; /* the thread's, at the end of the last stretch */
};

static NOINLINE void add_to_cells(struct walk *walk, uint32_t node, uint64_t start_ns, uint64_t end_ns)
{
    struct ledger *ledger = walk->ledger;
    for (start_ns = max_u64(start_ns, ledger->edges.items[0]); start_ns < end_ns;
         start_ns = walk->cell_end_ns) {
        if (UNLIKELY(start_ns < walk->cell_start_ns || start_ns >= walk->cell_end_ns)) {
            size_t next = ledger_edges_until(ledger, start_ns);
            walk->cell = (uint32_t)next - 1;
            walk->cell_start_ns = ledger->edges.items[next - 1];
            walk->cell_end_ns = next < ledger->edges.count ? ledger->edges.items[next] : UINT64_MAX;
        }
        if (UNLIKELY(node >= walk->latest.capacity))
            VECTOR_RESERVE(&walk->latest, (size_t)node + 1);
        uint32_t *latest = &walk->latest.items[node];
        if (!*latest || ledger->occupancies.items[*latest - 1].cell != walk->cell) {
            *VECTOR_PUSH(&ledger->occupancies) = (struct occupancy){walk->cell, node, 0};
            *latest = (uint32_t)ledger->occupancies.count;
        }
        ledger->occupancies.items[*latest - 1].ns += min_u64(end_ns, walk->cell_end_ns) - start_ns;
    }
}

ALWAYS_INLINE void add_time(struct walk *walk, uint32_t node, uint64_t start_ns, uint64_t end_ns)
{
    uint32_t latest = node < walk->latest.capacity ? walk->latest.items[node] : 0;
    struct occupancy *occupancies = walk->ledger->occupancies.items;
    if (LIKELY(latest && occupancies[latest - 1].cell == walk->cell && walk->cell_start_ns <= start_ns &&
               start_ns <= end_ns && end_ns <= walk->cell_end_ns))
        occupancies[latest - 1].ns += end_ns - start_ns;
    else
        add_to_cells(walk, node, start_ns, end_ns);
}

static uint32_t name_of(struct walk *walk, uint32_t id)
{
    uint32_t known = map_get(&walk->names, id);
    if (known)
        return known - 1;
    uint32_t name = process_name(walk->cursor.process, id, &walk->ledger->names);
    map_put(&walk->names, id, name + 1);
    return name;
}

static uint64_t root_key(const struct ledger_root *root)
{
    return hash_bytes(&root->pass, sizeof *root - offsetof(struct ledger_root, pass));
}

uint32_t ledger_root_node(struct ledger *ledger, struct map *index, struct ledger_root root)
{
    root.node = map_get(index, root_key(&root));
    if (!root.node) {
        root.node = tree_add_root(&ledger->tree);
        map_put(index, root_key(&root), root.node);
        *VECTOR_PUSH(&ledger->roots) = root;
    }
    return root.node;
}

/* The dies of one card are devices of their own, but draw on the card's one counter. Both are names. */
static uint32_t uuid_of_card(const struct ledger *ledger, uint32_t uuid)
{
    char *const *names = ledger->names.strings.items;
    VECTOR_EACH(die, &ledger->channels) {
        if (!uuid || die->uuid != uuid || !strstr(names[die->part], "-die-"))
            continue;
        VECTOR_EACH(card, &ledger->channels)
            if (card->consumers == CONSUMERS_DEVICE && domain_contains(names[card->part], names[die->part]))
                return card->uuid;
    }
    return uuid;
}

static uint32_t find_root(struct walk *walk, uint32_t tid, uint32_t phase, uint32_t device)
{
    struct ledger *ledger = walk->ledger;
    const struct process *process = walk->cursor.process;
    struct ledger_root root = {.begun_ns = cursor_now(&walk->cursor),
                               .pass = process->schedule.pass,
                               .rank_plus_one = process->identity.job.rank_plus_one,
                               .tid = tid,
                               .process = process_tag(process),
                               .phase = process_phase(process, phase) ? name_of(walk, phase) : 0};
    if (device) {
        const struct meta_device *about = NULL;
        AUTO_FREE char *key = process_device(process, device, &about);
        root.device = string_set_add(&ledger->names, key);
        root.uuid = string_set_add(&ledger->names, !about ? "" : about->is_cpu ? UUID_OF_CPU : about->uuid);
        root.uuid = uuid_of_card(ledger, root.uuid);
    }
    return ledger_root_node(ledger, &walk->roots, root);
}

static uint32_t take_step(void *context, uint32_t parent, uint32_t unit, bool is_last)
{
    (void)is_last;
    struct walk *walk = context;
    return tree_child(&walk->ledger->tree, parent, name_of(walk, unit), SPAN_SHARE);
}

static uint32_t path_node(struct walk *walk, uint32_t root, uint32_t path)
{
    uint64_t key = (uint64_t)root << 32 | path;
    if (!map_get(&walk->path_nodes, key))
        map_put(&walk->path_nodes, key, process_walk_path(walk->cursor.process, path, root, take_step, walk));
    return map_get(&walk->path_nodes, key);
}

ALWAYS_INLINE uint32_t child_node(struct walk *walk, uint32_t parent, uint32_t unit)
{
    uint64_t key = (uint64_t)parent << 32 | unit;
    struct recent_step *step = &walk->recent_steps[hash_u64(key) % RECENT_STEPS];
    if (UNLIKELY(step->key != key))
        *step = (struct recent_step){key, take_step(walk, parent, unit, true)};
    return step->node;
}

static void begin_thread(struct cursor *cursor, struct open_span *thread)
{
    struct walk *walk = (struct walk *)cursor;
    walk->root = thread->node = find_root(walk, cursor->thread.tid, cursor->thread.phase, 0);
    walk->cpu_before_ns = 0;
}

static void begin_span(struct cursor *cursor, struct open_span *span)
{
    struct walk *walk = (struct walk *)cursor;
    span->node = span->entry.kind == OPEN_ASSIST
                     ? path_node(walk, cursor_span(cursor, 0)->node, span->entry.id)
                     : child_node(walk, cursor_span(cursor, cursor->thread.depth - 1)->node, span->entry.id);
}

ALWAYS_INLINE void add_within_step(struct walk *walk, uint32_t node, uint64_t start_ns, uint64_t end_ns)
{
    add_time(walk, node, max_u64(start_ns, walk->from_ns), min_u64(end_ns, walk->until_ns));
}

/* Only its end tells whether the thread slept, so all of it goes in the step that holds its end. */
ALWAYS_INLINE void add_outside(struct walk *walk, uint64_t start_ns, uint64_t end_ns, uint64_t cpu_ns)
{
    if (end_ns >= walk->from_ns && end_ns < walk->until_ns && cpu_ns > (end_ns - start_ns) / 2)
        add_time(walk, OTHER_NODE, start_ns, end_ns);
}

/* The thread has not yet recorded this time, nor the pauses in it. */
static void add_unrecorded(struct walk *walk, uint64_t start_ns)
{
    const struct process *process = walk->cursor.process;
    for (size_t edge = 0; edge <= process->pause_edges.count; edge++) {
        uint64_t end_ns = edge < process->pause_edges.count ? process->pause_edges.items[edge] : UINT64_MAX;
        if (edge % 2 || walk->cursor.thread.depth)
            add_within_step(walk, edge % 2 ? OTHER_NODE : cursor_top(&walk->cursor)->node, start_ns, end_ns);
        start_ns = max_u64(start_ns, end_ns);
    }
}

/* Only one slot of CPU time is followed, in a column with room for its number. */
static uint32_t column_of_slot(struct cursor *cursor, const struct slot *slot)
{
    uint32_t index = (uint32_t)(slot - ((struct walk *)cursor)->block->prologue.slots);
    bool is_wanted = slot->role == SLOT_EVENT && slot->follows_clock && !cursor->thread.cpu_column;
    return !is_wanted ? COLUMN_TIME : index < MASK_BITS ? COLUMN_TIME + 1 : index;
}

/* Without a slot of CPU time, time outside spans passes for idling. But the main thread's first stretch is
 * the start-up, whose CPU time is known. */
static uint64_t cpu_time_of_stretch(struct walk *walk, uint64_t start_ns)
{
    const struct open_thread *thread = &walk->cursor.thread;
    if (thread->cpu_column == COLUMN_TIME) {
        bool is_start_up = !walk->block->prologue.thread_block &&
                           thread->tid == walk->cursor.process->identity.pid &&
                           start_ns == walk->cursor.block_start_ns;
        return is_start_up ? walk->cursor.process->start_up_cpu_ns : 0;
    }
    const struct thread_column *cpu = &thread->columns[thread->cpu_column];
    uint64_t before_ns = walk->cpu_before_ns;
    walk->cpu_before_ns = cpu->running + cpu->own + cpu->assisted;
    return walk->cpu_before_ns - before_ns;
}

static void add_stretch(struct cursor *cursor, enum account account, uint64_t elapsed_ns)
{
    struct walk *walk = (struct walk *)cursor;
    uint64_t end_ns = cursor_now(cursor);
    uint64_t start_ns = end_ns - elapsed_ns;
    uint64_t cpu_ns = cpu_time_of_stretch(walk, start_ns);
    if (account == FOR_NOBODY)
        add_within_step(walk, OTHER_NODE, start_ns, end_ns);
    else if (account == FOR_SPANS && cursor->thread.depth)
        add_within_step(walk, cursor_top(cursor)->node, start_ns, end_ns);
    else
        add_outside(walk, start_ns, end_ns, cpu_ns);
}

/* The fast path, for stretches with no reading of the CPU time. In those the thread was on a CPU throughout,
 * as a switch would have brought a reading. */
static void add_burst(struct cursor *cursor, struct spans_block *block)
{
    struct walk *walk = (struct walk *)cursor;
    uint32_t ids[BURST_DEPTH];
    uint32_t nodes[BURST_DEPTH];
    nodes[0] = cursor_top(cursor)->node;
    const uint32_t base_depth = cursor->thread.depth;
    const uint32_t most = (uint32_t)min_u64(BURST_DEPTH - 1, DEPTH_MAX - base_depth);
    struct stretch_walk records = stretch_walk_start(block, cursor->slots.listed & ~cursor->slots.stored);
    uint32_t depth = 0;
    uint64_t ticks = cursor->block_ticks;
    uint64_t now_ns = cursor_now(cursor);
    bool is_own;
    for (struct packed_record record;
         stretch_walk_peek(&records, &record, &is_own) && (record.begins ? depth < most : depth || is_own);
         records.next += record.size) {
        uint64_t start_ns = now_ns;
        now_ns = cursor->block_start_ns + clock_ticks_to_ns(ticks += record.ticks, block->rate);
        if (base_depth + depth && !is_own)
            add_within_step(walk, nodes[depth], start_ns, now_ns);
        else if (cursor->thread.cpu_column)
            add_outside(walk, start_ns, now_ns, now_ns - start_ns);
        depth += record.begins ? 1 : -!is_own;
        if (record.begins)
            nodes[depth] = child_node(walk, nodes[depth - 1], ids[depth] = record.unit);
    }
    block->records.next = records.next;
    walk->cpu_before_ns += now_ns - cursor_now(cursor);
    cursor_move_to(cursor, ticks, now_ns - cursor->block_start_ns);
    for (uint32_t above = 1; above <= depth; above++)
        cursor_push(cursor, (struct open_entry){ids[above], OPEN_SPAN})->node = nodes[above];
}

/* A dispatch is recorded after its end, perhaps long after, but soon after its block starts. It is taken in
 * the step that holds the later of those two times, and so exactly once. */
static void add_dispatch(struct cursor *cursor, const struct record *record)
{
    struct walk *walk = (struct walk *)cursor;
    const struct dispatch *dispatch = &record->dispatch;
    if (record->type != RECORD_DISPATCH)
        return;
    struct interval work = {dispatch->start_ns, dispatch->start_ns + dispatch->duration_ns};
    uint64_t due_ns = max_u64(work.end, walk->block->prologue.start.monotonic_ns);
    walk->is_done &= due_ns < walk->until_ns;
    if (due_ns < walk->from_ns || due_ns >= walk->until_ns || !window_cut(cursor->window, &work))
        return;
    uint32_t device = (uint32_t)max_u64(dispatch->device, 1);
    uint64_t key = hash_u64((uint64_t)dispatch->owner_tid << 32 | dispatch->phase) + device;
    if (!map_get(&walk->device_roots, key))
        map_put(&walk->device_roots, key, find_root(walk, dispatch->owner_tid, dispatch->phase, device));
    add_time(walk, path_node(walk, map_get(&walk->device_roots, key), dispatch->path), work.start, work.end);
}

/* Returns whether the block is done with. */
static bool read_block(struct walk *walk, struct spans_block *block)
{
    const struct spans_prologue *prologue = &block->prologue;
    struct cursor *cursor = &walk->cursor;
    bool is_growing = walk->writer_lives && !block->head.end_tick;
    walk->block = block;
    walk->is_done = true;
    walk->root = 0;
    cursor_resume(cursor, (struct open_thread){0});
    cursor_read(cursor, block);
    if (!prologue->tid)
        return walk->is_done && !is_growing;
    uint64_t start_ns = prologue->start.monotonic_ns;
    add_outside(walk, excess(start_ns, prologue->lead_ns), start_ns, walk->cursor.process->start_up_cpu_ns);
    if (is_growing && cursor->is_inside)
        add_unrecorded(walk, cursor_now(cursor));
    bool is_done = cursor_now(cursor) < walk->until_ns && !(is_growing && cursor->in_thread);
    struct ledger *ledger = walk->ledger;
    if (is_done && walk->root)
        ledger->roots.items[ledger->tree.nodes.items[walk->root].root].ended_ns =
            cursor->in_thread ? 0 : cursor_now(cursor);
    return is_done;
}

static void index_ledger(struct walk *walk)
{
    const struct ledger *ledger = walk->ledger;
    VECTOR_EACH(root, &ledger->roots)
        if (ledger->edges.count)
            map_put(&walk->roots, root_key(root), root->node);
    /* If the sensors have stopped, the last cell lasts for the rest of the run. */
    for (size_t i = 0; i < ledger->occupancies.count; i++) {
        const struct occupancy *occupancy = &ledger->occupancies.items[i];
        if (occupancy->cell + 1 == ledger->edges.count)
            VECTOR_RESERVE(&walk->latest, (size_t)occupancy->node + 1)[occupancy->node] = (uint32_t)i + 1;
    }
}

static void merge_ended_threads(struct walk *walk)
{
    if (!ledger_merge_ended_threads(walk->ledger, walk->processes))
        return;
    map_free(&walk->roots);
    map_free(&walk->path_nodes);
    map_free(&walk->device_roots);
    memset(walk->recent_steps, 0, RECENT_STEPS * sizeof *walk->recent_steps);
    free(walk->latest.items);
    memset(&walk->latest, 0, sizeof walk->latest);
    index_ledger(walk);
}

static enum verdict walk_block(void *context, struct spans_block *block)
{
    struct walk *walk = context;
    bool is_done = block->prologue.start.monotonic_ns < walk->until_ns && read_block(walk, block);
    walk->stopped |= !is_done;
    merge_ended_threads(walk);
    return is_done ? VERDICT_TAKEN : VERDICT_STOP;
}

static void walk_process(struct walk *walk, struct process *process)
{
    walk->cursor.process = process;
    walk->cursor.window = process->window;
    walk->stopped = false;
    walk->recent_steps = heap_zeroed(RECENT_STEPS, sizeof *walk->recent_steps);
    VECTOR_EACH(lane, &process->files->lanes) {
        struct lane_progress *progress = process_progress(process, lane);
        if (progress->in_ledger.segment < progress->folded.segment)
            progress->in_ledger = progress->folded;
        walk->writer_lives = lane->tail.writer_lives;
        run_read_lane(process->files, lane, &progress->in_ledger, LANE_WITH_TAIL,
                      &(struct lane_visitor){.context = walk, .spans = walk_block});
    }
    process->is_occupied = !walk->stopped;
    free(walk->recent_steps);
    map_free(&walk->names);
    map_free(&walk->path_nodes);
    map_free(&walk->device_roots);
}

void occupancy_fold(struct ledger *ledger, const process_list *processes, uint64_t until_ns)
{
    static const struct cursor_visitor visitor = {
        .column = column_of_slot,
        .thread_begun = begin_thread,
        .span_begun = begin_span,
        .stretch = add_stretch,
        .record = add_dispatch,
        .fast_path = add_burst,
    };
    struct walk walk = {.cursor = {.visitor = &visitor, .splits_at_phases = true},
                        .ledger = ledger,
                        .processes = processes,
                        .from_ns = ledger->occupied_until_ns,
                        .until_ns = until_ns};
    index_ledger(&walk);
    VECTOR_EACH(process, processes) {
        if (role_is_sampler(process->identity.job.role) || !ledger->edges.count)
            process->is_occupied =
                process->identity.job.role != ROLE_SAMPLER || process->summary->sampler_ended;
        else if (process->files && !process->is_occupied)
            walk_process(&walk, process);
    }
    if (ledger->edges.count)
        ledger->occupied_until_ns = until_ns;
    map_free(&walk.roots);
    free(walk.latest.items);
    cursor_free(&walk.cursor);
}
