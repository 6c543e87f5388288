/* libdw tells only where one row of a function's unwind rules starts. */
#include "stacks/binaries/function_bounds.h"

#include <dwarf.h>

#include "stacks/binaries/elf_file.h"

/* A static program has no index. Each record starts with its length and, unless it is a CIE, its distance
 * from one, its function's relative address and its size. */
static struct function_bounds search_records(Elf *elf, uint64_t address)
{
    struct function_bounds found = {0};
    Elf_Scn *section = elf_file_section(elf, ".eh_frame");
    const Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return found;
    for (uint64_t at = 0, length; (length = elf_file_word_at(data, at)); at += 4 + length) {
        uint64_t start = header.sh_addr + at + 8 + (uint64_t)(int32_t)elf_file_word_at(data, at + 8);
        if (elf_file_word_at(data, at + 4) && start <= address && start > found.start)
            found = (struct function_bounds){start, start + elf_file_word_at(data, at + 12)};
    }
    return found;
}

struct function_bounds function_bounds_before(struct binary *binary, Elf *elf, uint64_t address)
{
    GElf_Phdr segment;
    if (!elf_file_segment(elf, PT_GNU_EH_FRAME, &segment))
        return search_records(elf, address);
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
