#include "stacks/unwind/stack_memory.h"

#include "base/clock.h"

/* With no anchor, only a snapshot as young as this can be trusted to match the live stack. */
#define FRESH_NS (500 * NS_PER_US)

/* With the window's size, this bounds what one sample can cost. */
#define LIVE_READS_MAX 64

#define COPY_BYTES_MAX (64 << 10)
#define PAGE_BYTES_MIN 4096

void stack_memory_start(struct stack_memory *memory, struct target *target, const struct snapshot *snapshot)
{
    memset(memory, 0, offsetof(struct stack_memory, window));
    memory->target = target;
    memory->time_ns = snapshot->time_ns;
    memory->copy = snapshot->stack;
    memory->start = snapshot->registers[REGISTER_STACK];
    memory->size = snapshot->stack_size;
}

static bool read_window(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (memory->window_size < sizeof *word ||
        address - memory->window_start > memory->window_size - sizeof *word) {
        if (memory->live_reads++ >= LIVE_READS_MAX)
            return false;
        /* A frame's registers are read from the top down. */
        memory->window_start = address - (address % 4096 < 128 ? address % 4096 : 128);
        memory->window_size =
            target_read(memory->target, memory->window_start, memory->window, sizeof memory->window);
        if (memory->window_size < address - memory->window_start + sizeof *word)
            return false;
    }
    memcpy(word, memory->window + (address - memory->window_start), sizeof *word);
    return true;
}

static bool anchors_hold(struct stack_memory *memory)
{
    if (!memory->anchors.count)
        return clock_monotonic_ns() - memory->time_ns < FRESH_NS;
    for (unsigned i = 0; i < ANCHOR_COUNT; i++) {
        uint64_t anchor = memory->anchors.places[(memory->anchors.count + i) % ANCHOR_COUNT];
        uint64_t now = 0;
        if (anchor && (!read_window(memory, anchor, &now) ||
                       memcmp(&now, memory->copy + (anchor - memory->start), sizeof now) != 0))
            return false;
    }
    return true;
}

/* perf's copy ends at the first page that is not present, as in a large buffer that is only partly used.
 * Reading such pages maps the zero page there, so that later copies go past them. */
static void fill_holes(struct stack_memory *memory, uint64_t address)
{
    uint64_t at = memory->start + memory->size;
    if ((memory->size && at % PAGE_BYTES_MIN) || address - memory->start > COPY_BYTES_MAX)
        return;
    for (; at < address; at += sizeof memory->window)
        target_read(memory->target, at, memory->window, min_u64(address - at, sizeof memory->window));
    memory->window_size = 0;
}

bool stack_memory_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (!memory->anchors.are_checked) {
        memory->anchors.do_hold = anchors_hold(memory);
        fill_holes(memory, address);
    }
    memory->anchors.are_checked = true;
    return memory->anchors.do_hold && read_window(memory, address, word);
}
