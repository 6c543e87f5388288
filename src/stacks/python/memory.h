/* Reads a process for one sample. Neighbouring structures share a read, since a read costs far more than its
 * bytes. */
#ifndef ERGON_STACKS_PYTHON_MEMORY_H
#define ERGON_STACKS_PYTHON_MEMORY_H

#include "stacks/target/target.h"

#define MEMORY_PAGE 4096
#define MEMORY_PAGES 96
#define MEMORY_SLOTS 256

/* Bytes of a page, from `low` up to `high`. */
struct page_part {
    uint64_t page;
    uint16_t low;
    uint16_t high;
};

/* What a sample needed. The thread's next one mostly needs the same, and gets it all in one read. */
struct memory_plan {
    uint32_t count;
    struct page_part parts[MEMORY_PAGES];
};

struct memory {
    struct target *target;
    struct memory_plan used;
    struct page_part held[MEMORY_PAGES];
    uint8_t slots[MEMORY_SLOTS]; /* a hash table of those, each plus 1 */
    uint8_t pages[MEMORY_PAGES][MEMORY_PAGE];
};

/* Forgets what was read, and reads ahead. `plan` may be NULL. */
void memory_start(struct memory *memory, struct target *target, const struct memory_plan *plan);

/* Gives what was used since then. */
void memory_plan(const struct memory *memory, struct memory_plan *plan);

bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size);

/* An aligned unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t memory_number(struct memory *memory, uint64_t address, size_t size);

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
    return memory_number(memory, address, sizeof(uint64_t));
}

/* Whether an object could be there. */
static inline bool is_pointer(uint64_t address)
{
    return address >= MEMORY_PAGE && address >> 56 == 0 && address % sizeof(uint64_t) == 0;
}

/* The word that the thread's stack had there; 0 if the snapshot lacks it. */
uint64_t snapshot_word(const struct snapshot *snapshot, uint64_t address);

#endif
