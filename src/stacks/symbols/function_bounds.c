/* libdw tells only where one row of a function's unwind rules starts. */
#include "stacks/symbols/function_bounds.h"

#include <dwarf.h>
#include <gelf.h>

struct function_bounds function_bounds_before(struct binary *binary, Elf *elf, uint64_t address)
{
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_GNU_EH_FRAME;)
        if (!gelf_getphdr(elf, i++, &segment))
            return (struct function_bounds){0};
    struct {
        uint8_t version, frame_encoding, count_encoding, table_encoding;
        int32_t frame;
        uint32_t count;
    } header;
    uint64_t base = segment.p_vaddr;
    if (binary_read(binary, base, &header, sizeof header) != sizeof header ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return (struct function_bounds){0};
    struct {
        int32_t start, fde;
    } row, found = {0};
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (binary_read(binary, base + sizeof header + middle * sizeof row, &row, sizeof row) == sizeof row &&
            base + (uint64_t)row.start <= address) {
            found = row;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint32_t size;
    if (!found.fde || binary_read(binary, base + (uint64_t)found.fde + 12, &size, sizeof size) != sizeof size)
        return (struct function_bounds){0};
    return (struct function_bounds){base + (uint64_t)found.start, base + (uint64_t)found.start + size};
}
