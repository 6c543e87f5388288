#include "stacks/binaries/elf_header.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/pages.h"

/* A linker may start each segment up to this many pages further on in memory than in the file. */
#define PAGES_SEARCHED 64

static bool parse(struct elf_header *header, char *page)
{
    *header = (struct elf_header){.fingerprint = hash_bytes(page, SMALLEST_PAGE)};
    if (memcmp(page, ELFMAG, SELFMAG) != 0)
        return false;
    /* The sections lie beyond this page, and libelf would refuse it for that. */
    if (page[EI_CLASS] == ELFCLASS64)
        memset(page + offsetof(Elf64_Ehdr, e_shoff), 0, sizeof(Elf64_Off));
    else
        memset(page + offsetof(Elf32_Ehdr, e_shoff), 0, sizeof(Elf32_Off));
    Elf *elf = elf_memory(page, SMALLEST_PAGE);
    while (elf && header->segment_count < SEGMENTS_MAX &&
           gelf_getphdr(elf, (int)header->segment_count, &header->segments[header->segment_count]))
        header->segment_count++;
    elf_end(elf);
    return true;
}

bool elf_header_of_file(struct elf_header *header, int fd)
{
    _Alignas(Elf64_Ehdr) char page[SMALLEST_PAGE] = {0};
    ssize_t size = pread(fd, page, sizeof page, 0);
    return parse(header, page) && size > 0;
}

/* Whether a file whose header is at `header->address` would have `offset` mapped at `start`. */
static bool explains(const struct elf_header *header, uint64_t start, uint64_t offset)
{
    const GElf_Phdr *first = NULL;
    for (const GElf_Phdr *load = header->segments; load < header->segments + header->segment_count; load++) {
        if (load->p_type != PT_LOAD)
            continue;
        first = first ? first : load;
        if (load->p_flags & PF_X &&
            header->address - first->p_vaddr + load->p_vaddr - load->p_offset == start - offset)
            return true;
    }
    return false;
}

bool elf_header_of_memory(struct elf_header *header, struct target *target, uint64_t start, uint64_t offset)
{
    _Alignas(Elf64_Ehdr) char page[SMALLEST_PAGE];
    for (uint64_t back = 0; back <= PAGES_SEARCHED; back++) {
        uint64_t address = start - offset - back * SMALLEST_PAGE;
        if (target_read(target, address, page, sizeof page) == sizeof page && parse(header, page)) {
            header->address = address;
            return explains(header, start, offset);
        }
    }
    return false;
}
