#include "probe/thread/phase_entries.h"

#include "probe/arena.h"
#include "probe/recorder.h"

#define FEWEST_BUCKETS 64

struct phase_sum {
    struct phase_sum *next;
    struct meta_slot slot;
    event_set events; /* those that `totals` has, in order */
    struct meta_phase entry;
    struct meta_total totals[];
};

static struct {
    struct phase_sum **buckets;
    size_t bucket_count;
    size_t count;
} sums;

static void link_sum(struct phase_sum *sum)
{
    struct phase_sum **bucket = &sums.buckets[sum->entry.phase % sums.bucket_count];
    sum->next = *bucket;
    *bucket = sum;
}

/* An odd count spreads ids that come at any power of two apart. */
static void add_buckets(void)
{
    size_t old_count = sums.bucket_count;
    struct phase_sum **old = sums.buckets;
    size_t count = max_u64(2 * old_count, FEWEST_BUCKETS) + 1;
    struct phase_sum **buckets = arena_allocate(count * sizeof(struct phase_sum *));
    if (!buckets)
        return;
    sums.buckets = buckets;
    sums.bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (struct phase_sum *sum; (sum = old[i]); link_sum(sum))
            old[i] = sum->next;
    }
}

static struct phase_sum *find_sum(uint32_t phase)
{
    if (sums.count >= sums.bucket_count)
        add_buckets();
    if (!sums.bucket_count)
        return NULL;
    struct phase_sum *sum = sums.buckets[phase % sums.bucket_count];
    while (sum && sum->entry.phase != phase)
        sum = sum->next;
    if (sum)
        return sum;
    sum = arena_allocate(sizeof *sum +
                         event_list_count_available(&recorder.plan.events) * sizeof(struct meta_total));
    if (sum) {
        sum->entry.phase = phase;
        link_sum(sum);
        sums.count++;
    }
    return sum;
}

/* Makes the sum stand for all of `part`, and for its own earlier times too. */
static void add_to_sum(struct phase_sum *sum, const struct meta_phase *part)
{
    struct meta_phase earlier = sum->entry;
    sum->entry = *part;
    sum->entry.duration_ns += earlier.duration_ns;
    sum->entry.entries += earlier.entries;
    sum->entry.totals = sum->totals;
    for (uint32_t i = 0; i < part->total_count; i++) {
        struct meta_total before = i < earlier.total_count ? sum->totals[i] : (struct meta_total){0};
        sum->totals[i] = part->totals[i];
        sum->totals[i].count += before.count;
        sum->totals[i].enabled_ns += before.enabled_ns;
        sum->totals[i].missed_ns += before.missed_ns;
    }
}

void phase_entries_add(const struct meta_phase *part, const event_set *events)
{
    struct phase_sum *sum = find_sum(part->phase);
    if (sum && event_set_equals(sum->events, *events)) {
        add_to_sum(sum, part);
        if (meta_rewrite(recorder.meta, &sum->slot,
                         &(struct meta_entry){.kind = BLOCK_PHASE, .phase = sum->entry}))
            return;
    }
    /* The old entry stays true of the earlier times. */
    if (sum) {
        sum->entry = (struct meta_phase){0};
        sum->events = *events;
        add_to_sum(sum, part);
    }
    meta_write_in_slot(recorder.meta, sum ? &sum->slot : NULL,
                       &(struct meta_entry){.kind = BLOCK_PHASE, .phase = *part});
}

void phase_entries_forget_parent(void)
{
    memset(&sums, 0, sizeof sums);
}
