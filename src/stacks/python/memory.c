#include "stacks/python/memory.h"

#include <string.h>

#include "base/util.h"

void memory_start(struct memory *memory, struct target *target)
{
    memory->target = target;
    memory->reads = 0;
}

static const uint8_t *page_at(struct memory *memory, uint64_t address)
{
    for (uint32_t age = 1; age <= min_u64(memory->reads, MEMORY_PAGES); age++) {
        uint32_t slot = (memory->reads - age) % MEMORY_PAGES;
        if (memory->addresses[slot] == address)
            return memory->pages[slot];
    }
    uint32_t slot = memory->reads++ % MEMORY_PAGES;
    bool is_read = target_read(memory->target, address, memory->pages[slot], MEMORY_PAGE) == MEMORY_PAGE;
    memory->addresses[slot] = is_read ? address : 0;
    return is_read ? memory->pages[slot] : NULL;
}

bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % MEMORY_PAGE, part = min_u64(size - done, MEMORY_PAGE - offset);
        const uint8_t *page = address >= MEMORY_PAGE ? page_at(memory, address + done - offset) : NULL;
        if (!page)
            return false;
        memcpy((uint8_t *)into + done, page + offset, part);
        done += part;
    }
    return true;
}

uint64_t memory_number(struct memory *memory, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return memory_read(memory, address, &number, size) ? number : 0;
}

uint64_t snapshot_word(const struct snapshot *snapshot, uint64_t address)
{
    uint64_t word = 0, offset = address - snapshot->registers[REGISTER_STACK];
    if (offset < snapshot->stack_size && snapshot->stack_size - offset >= sizeof word)
        memcpy(&word, snapshot->stack + offset, sizeof word);
    return word;
}
