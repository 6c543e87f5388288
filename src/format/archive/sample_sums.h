/* One stack sampler's samples, joined to their spans and added up. */
#ifndef ERGON_FORMAT_ARCHIVE_SAMPLE_SUMS_H
#define ERGON_FORMAT_ARCHIVE_SAMPLE_SUMS_H

#include "format/stacks/stack_table.h"

/* Any number of samples. */
struct sample_tally {
    uint64_t count;
    uint64_t ns;
    double squares; /* of their weights, which gives the variance */
};

static inline void sample_tally_add(struct sample_tally *into, const struct sample_tally *more)
{
    into->count += more->count;
    into->ns += more->ns;
    into->squares += more->squares;
}

struct sample_key {
    uint32_t thread;
    uint32_t phase; /* a name, plus 1; 0 for the first phase */
    uint32_t path;
    uint32_t stack;
    uint32_t cut_frame; /* in place of a stack, once there are too many sums: its innermost frame */
    uint32_t state;
    uint32_t may_be_start_up; /* its process had no records yet */
};

struct sample_sum {
    struct sample_key key;
    struct sample_tally tally;
};

/* Zero it to start. */
struct sample_sums {
    uint64_t until_ns; /* it has every sample before then */
    struct string_set names;
    struct trie paths; /* of names */
    VECTOR(struct sample_sum) sums;
    struct map index; /* not stored */
};

void code_sample_sums(struct codec *codec, struct sample_sums *sums);

/* `key` has the thread, phase and path. The sums that were read are indexed at the first call. */
void sample_sums_add(struct sample_sums *sums, struct sample_key key, const struct stack_sample *sample,
                     const struct stack_table *table);

/* Removes the sums that may be of start-up, for each thread of which `is_left_out` says so. */
void sample_sums_drop_start_up(struct sample_sums *sums,
                               bool (*is_left_out)(const void *context, uint32_t thread),
                               const void *context);

void sample_sums_free(struct sample_sums *sums);

#endif
