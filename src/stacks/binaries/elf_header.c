#include "stacks/binaries/elf_header.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/pages.h"

/* A linker may start each segment up to this many pages further on in memory than in the file. */
#define PAGES_SEARCHED 64

/* The program headers are usually next to the file header, but BOLT and patchelf put them near the end. This
 * is where they are brought in the first page, so that libelf needs only that. */
#define TABLE_AT sizeof(Elf64_Ehdr)

union first_page {
    char bytes[SMALLEST_PAGE];
    Elf32_Ehdr narrow;
    Elf64_Ehdr wide;
};

/* Returns where the program headers are in the file, or 0 if it is not ELF. */
static uint64_t parse_page(struct elf_header *header, union first_page *page)
{
    *header = (struct elf_header){.fingerprint = hash_bytes(page, sizeof *page)};
    if (memcmp(page->bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    bool is_wide = page->bytes[EI_CLASS] == ELFCLASS64;
    uint64_t offset = is_wide ? page->wide.e_phoff : page->narrow.e_phoff;
    /* The sections lie beyond this page, and libelf would refuse it for that. */
    if (is_wide) {
        page->wide.e_shoff = 0;
        page->wide.e_phoff = TABLE_AT;
    } else {
        page->narrow.e_shoff = 0;
        page->narrow.e_phoff = TABLE_AT;
    }
    return offset ?: TABLE_AT;
}

static void parse_segments(struct elf_header *header, union first_page *page)
{
    Elf *elf = elf_memory(page->bytes, sizeof *page);
    while (elf && header->segment_count < SEGMENTS_MAX &&
           gelf_getphdr(elf, (int)header->segment_count, &header->segments[header->segment_count]))
        header->segment_count++;
    elf_end(elf);
}

bool elf_header_of_file(struct elf_header *header, int fd)
{
    union first_page page = {0};
    ssize_t size = pread(fd, &page, sizeof page, 0);
    uint64_t table = parse_page(header, &page);
    if (!table || size <= 0)
        return false;
    if (table == TABLE_AT || pread(fd, page.bytes + TABLE_AT, sizeof page - TABLE_AT, (off_t)table) > 0)
        parse_segments(header, &page);
    return true;
}

bool elf_header_of_memory(struct elf_header *header, struct target *target, uint64_t start, uint64_t offset)
{
    union first_page page;
    for (uint64_t back = 0; back <= PAGES_SEARCHED; back++) {
        uint64_t address = start - offset - back * SMALLEST_PAGE;
        uint64_t table =
            target_read(target, address, &page, sizeof page) == sizeof page ? parse_page(header, &page) : 0;
        if (!table)
            continue;
        header->address = address;
        if (table == TABLE_AT ||
            target_read(target, address + table, page.bytes + TABLE_AT, sizeof page - TABLE_AT))
            parse_segments(header, &page);
        return true;
    }
    return false;
}

bool elf_header_explains(const struct elf_header *header, uint64_t address, uint64_t start, uint64_t offset)
{
    const GElf_Phdr *first = NULL;
    for (const GElf_Phdr *load = header->segments; load < header->segments + header->segment_count; load++) {
        if (load->p_type != PT_LOAD)
            continue;
        first = first ? first : load;
        if (load->p_flags & PF_X &&
            address - first->p_vaddr + load->p_vaddr - load->p_offset == start - offset)
            return true;
    }
    return false;
}
