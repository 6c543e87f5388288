#include "stacks/unwind/instructions.h"

#if defined(__x86_64__)

#include <string.h>

#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND 0xf2

static uint64_t displacement(const uint8_t *code)
{
    int32_t value;
    memcpy(&value, code, sizeof value);
    return (uint64_t)(int64_t)value;
}

/* Of the opcode 0xff and its operand. */
static size_t indirect_length(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4;
    bool has_no_base = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 2 || has_no_base ? 4 : mode);
}

struct branch indirect_call_before(const uint8_t code[CODE_BEFORE], uint64_t address)
{
    const uint8_t *end = code + CODE_BEFORE;
    if (STARTS_WITH(end - 6, "\xff\x15"))
        return (struct branch){BRANCH_POINTER, address + displacement(end - 4)};
    for (size_t length = 2; length < CODE_BEFORE; length++) {
        const uint8_t *at = end - length;
        if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
            indirect_length(at[1], length > 2 ? at[2] : 0) == length)
            return (struct branch){BRANCH_COMPUTED, 0};
    }
    return (struct branch){BRANCH_NONE, 0};
}

struct branch call_before(const uint8_t code[CODE_BEFORE], uint64_t address)
{
    if (code[CODE_BEFORE - 5] == 0xe8)
        return (struct branch){BRANCH_DIRECT, address + displacement(code + CODE_BEFORE - 4)};
    return indirect_call_before(code, address);
}

struct branch jump_at(const uint8_t code[CODE_AFTER], uint64_t address)
{
    if (code[0] == 0xe9)
        return (struct branch){BRANCH_DIRECT, address + 5 + displacement(code + 1)};
    if (code[0] == 0xeb)
        return (struct branch){BRANCH_DIRECT, address + 2 + (uint64_t)(int8_t)code[1]};
    if (code[0] == 0x0f && code[1] >> 4 == 8)
        return (struct branch){BRANCH_DIRECT, address + 6 + displacement(code + 2)};
    if (STARTS_WITH(code, "\xff\x25"))
        return (struct branch){BRANCH_POINTER, address + 6 + displacement(code + 2)};
    return (struct branch){code[0] == 0xff && (code[1] >> 3 & 7) == 4 ? BRANCH_COMPUTED : BRANCH_NONE, 0};
}

struct branch stub_at(const uint8_t code[CODE_AFTER], uint64_t address)
{
    size_t at = STARTS_WITH(code, ENDBR64) ? 4 : 0;
    at += code[at] == BND;
    if (STARTS_WITH(code + at, "\xff\x25"))
        return (struct branch){BRANCH_POINTER, address + at + 6 + displacement(code + at + 2)};
    return (struct branch){BRANCH_NONE, 0};
}

/* ret, push %rbp, or either encoding of mov %rsp, %rbp */
bool is_at_frame_edge(const uint8_t code[CODE_AFTER])
{
    return code[0] == 0xc3 || code[0] == 0xc2 || code[0] == 0x55 || STARTS_WITH(code, "\x48\x89\xe5") ||
           STARTS_WITH(code, "\x48\x8b\xec");
}

/* mov $15, %rax; syscall */
bool is_sigreturn(const uint8_t code[CODE_AFTER])
{
    return STARTS_WITH(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") || STARTS_WITH(code, "\xb8\x0f\0\0\0\x0f\x05");
}

/* mov $60, %al or %eax; syscall */
bool is_thread_exit(const uint8_t code[CODE_AFTER])
{
    return memmem(code, 12, "\xb0\x3c\x0f\x05", 4) || memmem(code, 12, "\xb8\x3c\0\0\0\x0f\x05", 7);
}

/* The frame starts with a ucontext_t. These are the places in its gregs. */
uint64_t signal_frame_offset(unsigned number)
{
    static const uint8_t places[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    return 40 + sizeof(uint64_t) * places[number];
}

/* Compilers put other instructions among these, so it takes the first sub from %rsp wherever that is. */
uint64_t prologue_frame_size(const uint8_t code[PROLOGUE_BYTES])
{
    for (const uint8_t *at = code; at + 7 <= code + PROLOGUE_BYTES; at++) {
        if (STARTS_WITH(at, "\x48\x83\xec"))
            return at[3] < 0x80 ? at[3] : 0;
        if (STARTS_WITH(at, "\x48\x81\xec"))
            return at[6] < 0x80 ? displacement(at + 3) : 0;
        /* A call, or a ret after a pop. Other such bytes are most often operands. */
        if ((at[0] == 0xe8 && (at[4] == 0 || at[4] == 0xff)) || STARTS_WITH(at, "\x5d\xc3"))
            break;
    }
    return 0;
}

/* Whether the bytes up to a ret are [add $N, %rsp], then pops and vzeroupper. */
static bool is_epilogue(const uint8_t *at, const uint8_t *ret, uint64_t *frame_size)
{
    *frame_size = 0;
    if (ret - at > 4 && STARTS_WITH(at, "\x48\x83\xc4") && at[3] < 0x80) {
        *frame_size = at[3];
        at += 4;
    } else if (ret - at > 7 && STARTS_WITH(at, "\x48\x81\xc4") && at[6] == 0) {
        *frame_size = displacement(at + 3);
        at += 7;
    }
    uint64_t pops = 0;
    while (at < ret) {
        if (ret - at >= 3 && STARTS_WITH(at, "\xc5\xf8\x77")) {
            at += 3;
            continue;
        }
        at += *at == 0x41;
        if (*at++ >> 3 != 0x58 >> 3)
            return false;
        pops++;
    }
    /* Fewer would too often be an operand's bytes. */
    bool is_long = pops >= (*frame_size ? 1 : 3);
    *frame_size += sizeof(uint64_t) * pops;
    return is_long;
}

size_t find_epilogue(const uint8_t *code, size_t size, uint64_t *frame_size)
{
    for (const uint8_t *ret = code; (ret = memchr(ret, 0xc3, size - (size_t)(ret - code))); ret++)
        for (const uint8_t *at = ret - code > EPILOGUE_BYTES ? ret - EPILOGUE_BYTES : code; at < ret; at++)
            if (is_epilogue(at, ret, frame_size))
                return (size_t)(at - code);
    *frame_size = 0;
    return size;
}

#endif
