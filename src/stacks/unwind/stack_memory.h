/* A thread's stack: the snapshot's copy, and past that the live process, where older frames rarely change. */
#ifndef ERGON_STACKS_UNWIND_STACK_MEMORY_H
#define ERGON_STACKS_UNWIND_STACK_MEMORY_H

#include <string.h>

#include "stacks/target/target.h"

#define ANCHOR_COUNT 4
#define LIVE_WINDOW_BYTES (16 << 10)

/* Where the copy's outermost return addresses lie. While the live stack has them, so may it have their
 * callers. */
struct anchors {
    uint64_t places[ANCHOR_COUNT];
    unsigned count;
    bool are_checked;
    bool do_hold;
};

struct stack_memory {
    struct target *target;
    const uint8_t *copy;
    uint64_t start;
    size_t size;
    uint64_t time_ns;
    struct anchors anchors;
    unsigned live_reads;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[LIVE_WINDOW_BYTES];
};

void stack_memory_start(struct stack_memory *memory, struct target *target, const struct snapshot *snapshot);

/* It fails unless the anchors hold. */
bool stack_memory_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word);

static inline bool stack_memory_has_copy(const struct stack_memory *memory, uint64_t address)
{
    return memory->size >= sizeof(uint64_t) && address - memory->start <= memory->size - sizeof(uint64_t);
}

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (!stack_memory_has_copy(memory, address))
        return stack_memory_read_live(memory, address, word);
    memcpy(word, memory->copy + (address - memory->start), sizeof *word);
    return true;
}

static inline bool stack_memory_read_return(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (stack_memory_has_copy(memory, address))
        memory->anchors.places[memory->anchors.count++ % ANCHOR_COUNT] = address;
    return stack_memory_read(memory, address, word);
}

#endif
