#include "stacks/capture/registers.h"

#include <asm/perf_regs.h>

#if defined(__aarch64__)
/* perf numbers them as DWARF does, and the address comes last. */
#define MASK ((1ULL << PERF_REG_ARM64_MAX) - 1)
#define PERF_PC PERF_REG_ARM64_PC
#define PERF_NUMBER(dwarf) (dwarf)
#else
static const uint8_t perf_numbers[REGISTER_COUNT] = {
    PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,
    PERF_REG_X86_SI,  PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,
    PERF_REG_X86_R8,  PERF_REG_X86_R9,  PERF_REG_X86_R10, PERF_REG_X86_R11,
    PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
};
#define MASK (((2ULL << PERF_REG_X86_IP) - 1) | 0xffULL << PERF_REG_X86_R8)
#define PERF_PC PERF_REG_X86_IP
#define PERF_NUMBER(dwarf) perf_numbers[dwarf]
#endif

uint64_t registers_mask(void)
{
    return MASK;
}

/* A sample has one word for each bit of the mask. */
static uint64_t value_of(const uint64_t *values, unsigned number)
{
    return values[__builtin_popcountll(MASK & ((1ULL << number) - 1))];
}

bool registers_read(const struct record *sample, struct snapshot *snapshot)
{
    const uint64_t *abi = sample->body;
    const uint64_t *values = abi + 1;
    if (*abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    *snapshot = (struct snapshot){.time_ns = sample->id.time_ns, .pc = value_of(values, PERF_PC)};
    if (*abi != PERF_SAMPLE_REGS_ABI_64)
        return true;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        snapshot->registers[i] = value_of(values, PERF_NUMBER(i));
    snapshot->known = (uint32_t)((1ULL << REGISTER_COUNT) - 1);
    /* The room for the stack, its bytes, and how many of them could be copied. */
    const uint64_t *room = values + __builtin_popcountll(MASK);
    snapshot->stack = (const uint8_t *)(room + 1);
    snapshot->stack_size = *room ? min_u64(room[1 + *room / sizeof *room], *room) : 0;
    return true;
}
