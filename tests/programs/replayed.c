/* Counts what a replay gives, as JSON. With a second argument, it says "waiting" at its first host, and goes
 * on when its input ends. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/host/replay.h"
#include "base/warnings/list.h"

static uint64_t begins, readings, gaps, backwards;
static VECTOR(uint64_t) next_sequences;

static void begin_host(void *waits, const struct replay_place *place)
{
    (void)place;
    free(next_sequences.items);
    memset(&next_sequences, 0, sizeof next_sequences);
    if (!*(bool *)waits)
        return;
    puts("waiting");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

static void note_block(const struct replay_place *place, uint64_t sequence)
{
    uint64_t *next = &VECTOR_RESERVE(&next_sequences, place->lane_index + 1)[place->lane_index];
    backwards += sequence < *next;
    gaps += place->follows_gap;
    *next = sequence + 1;
}

static enum verdict count_spans(void *context, const struct replay_place *place, struct spans_block *block)
{
    (void)context;
    note_block(place, block->head.sequence);
    for (struct record record; decode_record(block, &record);)
        begins += record.type == RECORD_BEGIN;
    return VERDICT_TAKEN;
}

static enum verdict count_samples(void *context, const struct replay_place *place,
                                  struct sampler_block *block)
{
    (void)context;
    note_block(place, block->sequence);
    for (struct reading reading; telemetry_next(block, &reading);)
        readings++;
    return VERDICT_TAKEN;
}

int main(int argc, char **argv)
{
    static struct replay_losses losses;
    bool waits = argc > 2;
    char *error = replay_run(
        argv[1], &(struct replay_visitor){&waits, begin_host, count_spans, .readings = count_samples},
        &losses);
    printf("{\"begins\": %" PRIu64 ", \"readings\": %" PRIu64 ", \"gaps\": %" PRIu64
           ", \"backwards\": %" PRIu64 ", \"dropped\": %" PRIu64 ", \"unfinished\": %" PRIu64
           ", \"damage\": \"%s\"}\n",
           begins, readings, gaps, backwards, losses.dropped_segments, losses.unfinished,
           error                         ? error
           : losses.damage.strings.count ? warning_to_words(losses.damage.strings.items[0])
                                         : "");
    free(error);
    return 0;
}
