#include "stacks/unwind/instructions.h"

#if defined(__aarch64__)

#include <string.h>

#define BTI_C 0xd503245f
#define PACIASP 0xd503233f
#define RET 0xd65f03c0
#define SVC 0xd4000001
#define MOV_X8(value) (0xd2800008 | (value) << 5)

static uint32_t word_at(const uint8_t *code, size_t index)
{
    uint32_t word;
    memcpy(&word, code + index * sizeof word, sizeof word);
    return word;
}

static uint64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (uint64_t)((int64_t)((uint64_t)word << (64 - low - width)) >> (64 - width));
}

/* BLR, and its forms that authenticate */
struct branch indirect_call_before(const uint8_t code[CODE_BEFORE], uint64_t address)
{
    (void)address;
    return (struct branch){(word_at(code, 1) & 0xfefff000) == 0xd63f0000 ? BRANCH_COMPUTED : BRANCH_NONE, 0};
}

struct branch call_before(const uint8_t code[CODE_BEFORE], uint64_t address)
{
    uint32_t word = word_at(code, 1);
    if (word >> 26 == 0x25)
        return (struct branch){BRANCH_DIRECT, address - 4 + 4 * signed_field(word, 0, 26)};
    return indirect_call_before(code, address);
}

/* B; B.cond, CBZ and CBNZ; BR */
struct branch jump_at(const uint8_t code[CODE_AFTER], uint64_t address)
{
    uint32_t word = word_at(code, 0);
    if (word >> 26 == 0x05)
        return (struct branch){BRANCH_DIRECT, address + 4 * signed_field(word, 0, 26)};
    if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a)
        return (struct branch){BRANCH_DIRECT, address + 4 * signed_field(word, 5, 19)};
    return (struct branch){(word & 0xfefff000) == 0xd61f0000 ? BRANCH_COMPUTED : BRANCH_NONE, 0};
}

/* ADRP x16, PAGE; LDR x17, [x16, OFFSET] */
struct branch stub_at(const uint8_t code[CODE_AFTER], uint64_t address)
{
    size_t at = word_at(code, 0) == BTI_C;
    uint32_t page = word_at(code, at);
    uint32_t load = word_at(code, at + 1);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return (struct branch){BRANCH_NONE, 0};
    uint64_t pages = signed_field(page, 5, 19) << 2 | (page >> 29 & 3);
    return (struct branch){BRANCH_POINTER,
                           ((address + 4 * at) & ~0xfffULL) + (pages << 12) + 8 * (load >> 10 & 0xfff)};
}

/* The last is STP x29, x30, [sp, OFFSET]! */
bool is_at_frame_edge(const uint8_t code[CODE_AFTER])
{
    uint32_t word = word_at(code, 0);
    return word == RET || word == BTI_C || word == PACIASP || (word & 0xffc07fff) == 0xa9807bfd;
}

bool is_sigreturn(const uint8_t code[CODE_AFTER])
{
    return word_at(code, 0) == MOV_X8(139) && word_at(code, 1) == SVC;
}

bool is_thread_exit(const uint8_t code[CODE_AFTER])
{
    return word_at(code, 0) == MOV_X8(93) && word_at(code, 1) == SVC;
}

/* The frame has a siginfo_t, and a ucontext_t with the registers in DWARF's order after the fault address. */
uint64_t signal_frame_offset(unsigned number)
{
    return 128 + 176 + sizeof(uint64_t) * (1 + number);
}

/* GCC puts the return address at the bottom of a frame. */
uint64_t prologue_frame_size(const uint8_t code[PROLOGUE_BYTES])
{
    (void)code;
    return 0;
}

/* Kernels there keep their return address in the link register, or in a frame record. */
size_t find_epilogue(const uint8_t *code, size_t size, uint64_t *frame_size)
{
    (void)code;
    *frame_size = 0;
    return size;
}

#endif
