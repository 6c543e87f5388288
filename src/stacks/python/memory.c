#include "stacks/python/memory.h"

#include <string.h>

#include "base/hash.h"
#include "base/util.h"

/* A stack's depth varies, so the plan has some more than was used. */
#define MARGIN 256

static void forget(struct memory *memory)
{
    memory->used.count = 0;
    memset(memory->slots, 0, sizeof memory->slots);
}

/* Returns a page's place in the arrays. */
static uint32_t place_of(struct memory *memory, uint64_t page)
{
    if (memory->used.count == MEMORY_PAGES)
        forget(memory);
    size_t slot = hash_u64(page) % MEMORY_SLOTS;
    while (memory->slots[slot] && memory->held[memory->slots[slot] - 1].page != page)
        slot = (slot + 1) % MEMORY_SLOTS;
    if (!memory->slots[slot]) {
        memory->held[memory->used.count] = (struct page_part){.page = page};
        memory->used.parts[memory->used.count] = (struct page_part){page, MEMORY_PAGE, 0};
        memory->slots[slot] = (uint8_t)++memory->used.count;
    }
    return memory->slots[slot] - 1;
}

void memory_start(struct memory *memory, struct target *target, const struct memory_plan *plan)
{
    struct iovec places[MEMORY_PAGES], into[MEMORY_PAGES];
    memory->target = target;
    forget(memory);
    if (!plan || !plan->count)
        return;
    for (uint32_t i = 0; i < plan->count; i++) {
        struct page_part part = plan->parts[i];
        places[i] = (struct iovec){(void *)(uintptr_t)(part.page + part.low), part.high - part.low};
        into[i] = (struct iovec){memory->pages[place_of(memory, part.page)] + part.low, places[i].iov_len};
    }
    size_t size = target_read_many(target, places, into, plan->count);
    for (uint32_t i = 0; i < plan->count && size >= places[i].iov_len; size -= places[i++].iov_len)
        memory->held[i] = plan->parts[i];
}

void memory_plan(const struct memory *memory, struct memory_plan *plan)
{
    plan->count = 0;
    for (const struct page_part *part = memory->used.parts; part < memory->used.parts + memory->used.count;
         part++)
        if (part->high)
            plan->parts[plan->count++] =
                (struct page_part){part->page, (uint16_t)excess(part->low, MARGIN),
                                   (uint16_t)min_u64(part->high + MARGIN, MEMORY_PAGE)};
}

/* Returns NULL if it cannot be read. */
static const uint8_t *read_part(struct memory *memory, uint64_t address, size_t size)
{
    size_t low = address % MEMORY_PAGE, high = low + size;
    if (address < MEMORY_PAGE)
        return NULL;
    uint32_t place = place_of(memory, address - low);
    struct page_part *held = &memory->held[place], *used = &memory->used.parts[place];
    if (low < held->low || high > held->high) {
        held->low = 0;
        held->high = (uint16_t)target_read(memory->target, held->page, memory->pages[place], MEMORY_PAGE);
        if (high > held->high)
            return NULL;
    }
    used->low = (uint16_t)min_u64(used->low, low);
    used->high = (uint16_t)max_u64(used->high, high);
    return memory->pages[place] + low;
}

bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = min_u64(size - done, MEMORY_PAGE - (address + done) % MEMORY_PAGE);
        const uint8_t *bytes = read_part(memory, address + done, part);
        if (!bytes)
            return false;
        memmove((uint8_t *)into + done, bytes, part);
    }
    return true;
}

uint64_t memory_number(struct memory *memory, uint64_t address, size_t size)
{
    size_t skipped = address % sizeof(uint64_t);
    const uint8_t *word =
        skipped + size <= sizeof(uint64_t) ? read_part(memory, address - skipped, sizeof(uint64_t)) : NULL;
    return word ? hash_word_at(word) >> 8 * skipped & UINT64_MAX >> (64 - 8 * size) : 0;
}

uint64_t snapshot_word(const struct snapshot *snapshot, uint64_t address)
{
    uint64_t word = 0, offset = address - snapshot->registers[REGISTER_STACK];
    if (offset < snapshot->stack_size && snapshot->stack_size - offset >= sizeof word)
        memcpy(&word, snapshot->stack + offset, sizeof word);
    return word;
}
