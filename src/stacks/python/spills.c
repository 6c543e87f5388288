#include "stacks/python/spills.h"

#include <string.h>

#if defined(__aarch64__)

/* With ten registers that calls preserve, the interpreter's loop needs no spills for its own state. */
void spills_find(struct spills *spills, struct binary *binary, uint64_t return_address)
{
    (void)binary;
    (void)return_address;
    *spills = (struct spills){0};
}

#else

#define REACH 64
#define MOVE_MAX 8
#define STORE 0x89
#define LOAD 0x8b

/* Notes a 64-bit move between a register and DISPLACEMENT(%rsp) or DISPLACEMENT(%rbp). */
static void note_move(struct spills *spills, const uint8_t *code, uint8_t opcode)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8_t mode = code[2] >> 6, base = code[2] & 7;
    if ((code[0] & ~4) != 0x48 || code[1] != opcode || (mode != 1 && mode != 2) ||
        (base != 5 && (base != 4 || code[3] != 0x24)))
        return;
    const uint8_t *displacement = code + (base == 4 ? 4 : 3);
    int32_t offset = *displacement < 128 ? *displacement : *displacement - 256;
    if (mode == 2)
        memcpy(&offset, displacement, sizeof offset);
    struct spill *spill = &spills->of[dwarf_numbers[(code[0] & 4) << 1 | (code[2] >> 3 & 7)]];
    if (!spill->base && offset == (int16_t)offset)
        *spill = (struct spill){dwarf_numbers[base], (int16_t)offset};
}

void spills_find(struct spills *spills, struct binary *binary, uint64_t return_address)
{
    uint8_t code[2 * REACH + MOVE_MAX] = {0};
    *spills = (struct spills){0};
    binary_read(binary, return_address - REACH, code, sizeof code);
    for (int distance = 0; distance < REACH; distance++) {
        note_move(spills, code + REACH + distance, LOAD);
        note_move(spills, code + REACH - distance, STORE);
    }
}

#endif
