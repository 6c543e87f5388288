/* The fold's bursts must give the sums that its plain path gives. */
#include <stdlib.h>

#include "analysis/fold/fold_state.h"
#include "base/hash.h"
#include "unit.h"

#define SEEDS 150
#define BLOCKS 12
#define BLOCK_SIZE 65536
#define EVENTS 10
#define SLOTS (EVENTS + 2)
#define CLOCK_SLOTS (1U | 1U << EVENTS)
#define DEPTH_LIMIT 100

/* A lane of random records. Each seed has its own habits, so that some make long bursts of each variant. */
struct lane {
    uint64_t state;
    bool rotates;
    uint32_t units;
    uint32_t rare_one_in;
    uint32_t counts_one_in;
    uint32_t own_one_in;
    uint32_t usual_slots;
    uint32_t first_slots; /* that are read at the start of each block */
    struct spans_prologue prologue;
    struct open_entry open[DEPTH_LIMIT];
    uint8_t blocks[BLOCKS][BLOCK_SIZE];
    size_t lengths[BLOCKS];
};

static uint32_t below(struct lane *lane, uint32_t bound)
{
    return (uint32_t)(hash_u64(hash_u64(++lane->state)) % bound);
}

static uint64_t any_count(struct lane *lane)
{
    return below(lane, 50) ? below(lane, 300) : (uint64_t)below(lane, 1000) << below(lane, 24);
}

static uint8_t *put_counts(struct lane *lane, uint8_t *out, uint64_t slots)
{
    uint64_t counts[SLOTS];
    for (int slot = 0; slot < SLOTS; slot++)
        counts[slot] = any_count(lane);
    return record_put_counts(out, slots, counts);
}

static uint8_t *put_rare(struct lane *lane, uint8_t *out)
{
    struct spans_prologue *prologue = &lane->prologue;
    uint32_t unit = 1 + below(lane, lane->units);
    bool has_room = prologue->depth < DEPTH_LIMIT;
    switch (below(lane, 11)) {
    case 0:
        return record_put(out, RECORD_MARK, any_count(lane));
    case 1:
        return record_put(out, RECORD_PAUSED, any_count(lane));
    case 2:
        return record_put(out, RECORD_COUNTS_LOST, below(lane, 1U << SLOTS));
    case 3:
        return lane->rotates ? record_put(out, RECORD_GROUP, prologue->group = 1 + below(lane, 2)) : out;
    case 4:
        if (has_room)
            lane->open[prologue->depth++] = (struct open_entry){unit, OPEN_FILTERED};
        return has_room ? record_put_begin(record_put(out, RECORD_FILTERED, unit), any_count(lane), unit)
                        : out;
    case 5:
        if (has_room)
            lane->open[prologue->depth++] = (struct open_entry){1, OPEN_ASSIST};
        return has_room ? record_put_assist(out, any_count(lane), 1) : out;
    case 6:
        return record_put_misuse(out, MISUSE_STRAY_END, unit, 1);
    case 7:
        return wire_put(record_put(out, RECORD_LABEL, unit), any_count(lane));
    case 8:
        return wire_put(record_put(out, RECORD_AMOUNT, unit), any_count(lane));
    case 9:
        return record_put(out, RECORD_PHASE, prologue->phase = below(lane, 3));
    default:
        return record_put(out, RECORD_OWN, any_count(lane));
    }
}

static uint8_t *put_stretch(struct lane *lane, uint8_t *out, uint32_t usual_depth)
{
    uint32_t *depth = &lane->prologue.depth;
    if (!below(lane, lane->counts_one_in))
        out = put_counts(
            lane, out, below(lane, 20) ? lane->usual_slots | below(lane, 2) << 3 : below(lane, 1U << SLOTS));
    if (!below(lane, lane->rare_one_in))
        return put_rare(lane, out);
    if (*depth == DEPTH_LIMIT || (*depth && below(lane, 10) < (*depth > usual_depth ? 7 : 4))) {
        --*depth;
        return record_put_end(out, any_count(lane));
    }
    lane->open[*depth] = (struct open_entry){1 + below(lane, lane->units), OPEN_SPAN};
    return record_put_begin(out, any_count(lane), lane->open[(*depth)++].id);
}

static size_t write_block(struct lane *lane, uint8_t *block)
{
    struct spans_prologue *prologue = &lane->prologue;
    uint8_t *out = record_put_prologue(block + sizeof(struct spans_head), prologue);
    for (uint32_t depth = 0; depth < prologue->depth; depth++)
        out = record_put_open_span(out, lane->open[depth].id, lane->open[depth].kind);
    out = record_put(put_counts(lane, out, lane->first_slots), RECORD_OWN, any_count(lane));
    uint32_t usual_depth = below(lane, 8) ? below(lane, 3) : 80;
    for (uint32_t stretches = below(lane, 800); stretches--;) {
        out = put_stretch(lane, out, usual_depth);
        if (!below(lane, lane->own_one_in))
            out = record_put(below(lane, 4) ? out : put_counts(lane, out, lane->usual_slots), RECORD_OWN,
                             any_count(lane));
    }
    /* A number is skipped where a block is lost. */
    prologue->thread_block += below(lane, 15) ? 1 : 2;
    if (!below(lane, 8)) {
        out = below(lane, 3) ? record_put(out, RECORD_THREAD_END, any_count(lane)) : out;
        prologue->tid += below(lane, 2);
        prologue->thread_block = prologue->depth = 0;
    }
    return (size_t)(out - block);
}

static struct lane *write_lane(uint64_t seed, bool rotates, uint32_t first_slots)
{
    static const uint32_t choices[] = {1, 3, 40, 5000};
    struct lane *lane = heap_zeroed(1, sizeof *lane);
    lane->state = seed << 32;
    lane->rotates = rotates;
    lane->units = choices[below(lane, 4)];
    lane->rare_one_in = choices[1 + below(lane, 3)];
    lane->own_one_in = choices[below(lane, 4)];
    lane->counts_one_in = choices[below(lane, 4)];
    const uint32_t usual_slots[] = {6, 1, below(lane, 1U << SLOTS), (1U << SLOTS) - 1};
    lane->usual_slots = usual_slots[below(lane, 4)];
    lane->first_slots = first_slots;
    static struct slot slots[SLOTS];
    static const uint64_t counts[SLOTS];
    lane->prologue = (struct spans_prologue){.tid = 7,
                                             .rate = 1592653589,
                                             .group = rotates,
                                             .slot_count = SLOTS,
                                             .slots = slots,
                                             .counts = counts};
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        slots[slot] = (struct slot){.role = slot < EVENTS ? SLOT_EVENT : SLOT_ENABLED + slot - EVENTS,
                                    .follows_clock = CLOCK_SLOTS >> slot & 1,
                                    .event = slot};
    for (int i = 0; i < BLOCKS; i++)
        lane->lengths[i] = write_block(lane, lane->blocks[i]);
    return lane;
}

static void fold_blocks(struct fold *fold, const struct lane *lane, int first, int end)
{
    static struct spans_block block;
    for (int i = first; i < end; i++) {
        assert_true(decode_block(lane->blocks[i], lane->lengths[i], &block));
        assert_int_equal(fold_block(fold, &block), VERDICT_TAKEN);
    }
}

static void free_fold(struct fold *fold)
{
    struct sums *sums = fold->sums;
    fold_close(fold);
    sums_free(sums);
}

static uint64_t mix(uint64_t hash, const uint64_t *values, size_t count)
{
    return hash_u64(hash + hash_bytes(values, count * sizeof *values));
}

#define MIX(hash, ...) mix(hash, (uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))

static uint64_t digest_node(const struct tree *tree, uint32_t number, uint64_t path)
{
    const struct node *node = &tree->nodes.items[number];
    uint64_t hash = MIX(path, node->calls, node->filtered_calls);
    for (uint32_t i = 0; i < histogram_size(&node->durations); i++)
        hash += histogram_count(&node->durations, i) *
                hash_u64(histogram_bucket(histogram_value(&node->durations, i)));
    for (uint32_t column = 0; column < tree->column_count; column++) {
        const struct tally *tally = &tree_tallies(tree, number)[column];
        hash = MIX(hash, tally->measured, tally->total, tally->once, tally->self, tally->min, tally->max,
                   tally->split);
    }
    return hash;
}

/* Ends the fold, and gives a hash of its sums that does not depend on the order of the nodes. */
static uint64_t digest(struct fold *fold)
{
    cursor_end_thread(&fold->cursor);
    slowest_trim(&fold->sums->slowest, &fold->sums->tree);
    const struct sums *sums = fold->sums;
    const struct tree *tree = &sums->tree;
    uint64_t *paths = heap_zeroed(tree->nodes.count, sizeof *paths);
    uint64_t hash = MIX(0, sums->spans, sums->threads, sums->own_ns, sums->draws, sums->misuses.counts.count);
    for (uint32_t number = 1; number < tree->nodes.count; number++) {
        const struct node *node = &tree->nodes.items[number];
        paths[number] = MIX(paths[node->parent], node->unit, node->kind, sums->roots.items[node->root].tid);
        hash += digest_node(tree, number, paths[number]);
    }
    for (uint32_t number = 0; number < tree->sites.sites.count; number++) {
        struct site site = tree->sites.sites.items[number];
        hash += MIX(hash_bytes(sites_observations(&tree->sites, number),
                               sites_width(&tree->sites) * sizeof(struct observations)),
                    paths[site.node], paths[site.after], paths[site.before]);
    }
    VECTOR_EACH(span, &sums->slowest.spans)
        hash += MIX(paths[span->node], span->phase, span->start_ns, span->time_ns);
    free(paths);
    free_fold(fold);
    return hash;
}

static uint64_t fold_whole(const struct process *process, const struct lane *lane, bool by_phase,
                           bool is_plain)
{
    struct sums sums = {.slowest.limit = 3};
    struct fold *fold = fold_open(process, &sums, by_phase);
    fold->is_plain = is_plain;
    fold_blocks(fold, lane, 0, BLOCKS);
    return digest(fold);
}

TEST(bursts_give_what_the_plain_path_does)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct process_event events[EVENTS] = {0};
        struct process process = {.schedule.interval = seed % 3 * 4,
                                  .events = {.items = events, .count = EVENTS}};
        for (uint32_t event = seed % 4 / 2; seed % 2 && event < EVENTS - 1; event++)
            events[event].groups = 1 + event % 2;
        struct lane *lane = write_lane(seed, seed % 2, CLOCK_SLOTS);
        bool by_phase = seed % 5 == 0;
        if (fold_whole(&process, lane, by_phase, false) != fold_whole(&process, lane, by_phase, true))
            fail_msg("seed %d", (int)seed);
        free(lane);
    }
}

/* As a summary can say: the one open span is at the end of a long path, which starts with the unit 1. */
TEST(a_burst_stays_within_a_stack_that_is_shorter_than_its_path)
{
    static struct lane lane = {.prologue = {.tid = 7, .rate = 1ULL << 32}};
    uint8_t *out = record_put_prologue(lane.blocks[0] + sizeof(struct spans_head), &lane.prologue);
    lane.lengths[0] = (size_t)(record_put_begin(out, 1, 2) - lane.blocks[0]);
    lane.prologue.thread_block = lane.prologue.depth = 1;
    out = record_put_prologue(lane.blocks[1] + sizeof(struct spans_head), &lane.prologue);
    out = record_put_open_span(out, 2, OPEN_SPAN);
    for (int span = 0; span < 100; span++)
        out = record_put_end(record_put_begin(out, 1, 1), 1);
    lane.lengths[1] = (size_t)(out - lane.blocks[1]);

    struct process process = {0};
    struct sums sums = {0};
    struct fold *fold = fold_open(&process, &sums, false);
    fold_blocks(fold, &lane, 0, 1);
    uint32_t node = cursor_span(&fold->cursor, 0)->node;
    for (uint32_t unit = 1; unit <= 10; unit++)
        node = tree_child(&sums.tree, node, unit, SPAN_FINISHED);
    cursor_span(&fold->cursor, 1)->node = node;
    fold_blocks(fold, &lane, 1, 2);
    assert_int_equal(sums.spans, 100);
    free_fold(fold);
}

static int general_records;

static void count_record(struct cursor *cursor, const struct record *record)
{
    (void)cursor;
    (void)record;
    general_records++;
}

TEST(labels_amounts_and_own_stretches_do_not_end_a_burst)
{
    static struct lane lane = {.prologue = {.tid = 7, .rate = 1ULL << 32}};
    uint8_t *out = record_put_prologue(lane.blocks[0] + sizeof(struct spans_head), &lane.prologue);
    out = record_put_begin(out, 1, 1);
    for (uint64_t span = 0; span < 1000; span++) {
        out = wire_put(record_put(record_put_begin(out, 1, 2), RECORD_LABEL, 3), span);
        out = record_put_end(wire_put(record_put(out, RECORD_AMOUNT, 4), span << 30), 1);
        out = record_put(out, RECORD_OWN, 5);
    }
    lane.lengths[0] = (size_t)(out - lane.blocks[0]);

    struct process process = {0};
    struct sums sums = {0};
    struct fold *fold = fold_open(&process, &sums, false);
    struct cursor_visitor counting = *fold->cursor.visitor;
    counting.record = count_record;
    fold->cursor.visitor = &counting;
    fold_blocks(fold, &lane, 0, 1);
    assert_int_equal(sums.spans, 1000);
    assert_int_equal(fold->cursor.thread.columns[COLUMN_TIME].own, 5000);
    /* A burst stops a few bytes short of the block's end. */
    assert_in_range(general_records, 0, 6);
    free_fold(fold);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bursts_give_what_the_plain_path_does),
        cmocka_unit_test(a_burst_stays_within_a_stack_that_is_shorter_than_its_path),
        cmocka_unit_test(labels_amounts_and_own_stretches_do_not_end_a_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
