#include "format/archive/sample_sums.h"

#include <stdlib.h>

#include "base/hash.h"

/* Past the first, a new sum has only its stack's innermost frame; past the second, not even that. */
#define WHOLE_SUMS_MAX (3U << 17)
#define CUT_SUMS_MAX (7U << 16)

/* Nearly all of a sum's samples have one weight, and then the squares take no room. */
static void code_tally(struct codec *codec, struct sample_tally *tally)
{
    CODE(codec, tally->count);
    CODE(codec, tally->ns);
    double even = (double)tally->ns * (double)tally->ns / (double)max_u64(tally->count, 1);
    uint64_t percent_more = codec_number(
        codec, even > 0 && tally->squares > even ? (uint64_t)(100 * (tally->squares / even - 1) + 0.5) : 0);
    if (!codec->out)
        tally->squares = even * (1 + (double)percent_more / 100);
}

void code_sample_sums(struct codec *codec, struct sample_sums *sums)
{
    CODE(codec, sums->until_ns);
    code_strings(codec, &sums->names);
    size_t names = sums->names.strings.count;
    CODE_EACH(codec, path, &sums->paths.nodes) {
        CODE_BELOW(codec, path->parent, max_u64((uint64_t)(path - sums->paths.nodes.items), 1));
        CODE_BELOW(codec, path->value, names);
    }
    CODE_EACH(codec, sum, &sums->sums) {
        CODE(codec, sum->key.thread);
        CODE_BELOW(codec, sum->key.phase, names + 1);
        CODE_BELOW(codec, sum->key.path, max_u64(sums->paths.nodes.count, 1));
        CODE(codec, sum->key.stack);
        CODE(codec, sum->key.cut_frame);
        CODE_BELOW(codec, sum->key.state, SAMPLE_STATE_COUNT);
        CODE(codec, sum->key.may_be_start_up);
        code_tally(codec, &sum->tally);
    }
}

static uint32_t find(const struct sample_sums *sums, const struct sample_key *key)
{
    return map_get(&sums->index, hash_bytes(key, sizeof *key));
}

static void index_sum(struct sample_sums *sums, uint32_t number)
{
    const struct sample_key *key = &sums->sums.items[number].key;
    if (!find(sums, key))
        map_put(&sums->index, hash_bytes(key, sizeof *key), number + 1);
}

void sample_sums_add(struct sample_sums *sums, struct sample_key key, const struct stack_sample *sample,
                     const struct stack_table *table)
{
    for (uint32_t number = 0, count = sums->index.count ? 0 : (uint32_t)sums->sums.count; number < count;
         number++)
        index_sum(sums, number);
    key.stack = sample->stack;
    key.state = sample->state;
    if (key.stack && sums->sums.count >= WHOLE_SUMS_MAX && !find(sums, &key)) {
        key.cut_frame = stack_table_stack(table, key.stack).value;
        key.stack = 0;
        if (sums->sums.count >= CUT_SUMS_MAX && !find(sums, &key))
            key.cut_frame = OVERFLOW_FRAME;
    }
    if (!find(sums, &key)) {
        *VECTOR_PUSH(&sums->sums) = (struct sample_sum){.key = key};
        index_sum(sums, (uint32_t)sums->sums.count - 1);
    }
    uint64_t count = (uint64_t)sample->repeats + 1;
    double weight = (double)sample->weight_ns;
    sample_tally_add(
        &sums->sums.items[find(sums, &key) - 1].tally,
        &(struct sample_tally){count, count * sample->weight_ns, (double)count * weight * weight});
}

void sample_sums_drop_start_up(struct sample_sums *sums,
                               bool (*is_left_out)(const void *context, uint32_t thread), const void *context)
{
    size_t count = 0;
    VECTOR_EACH(sum, &sums->sums)
        if (!sum->key.may_be_start_up || !is_left_out(context, sum->key.thread))
            sums->sums.items[count++] = *sum;
    if (count < sums->sums.count)
        map_free(&sums->index);
    sums->sums.count = count;
}

void sample_sums_free(struct sample_sums *sums)
{
    string_set_free(&sums->names);
    trie_free(&sums->paths);
    free(sums->sums.items);
    map_free(&sums->index);
    *sums = (struct sample_sums){0};
}
