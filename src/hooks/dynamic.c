#include "hooks/dynamic.h"

const Elf64_Phdr *dynamic_find_segment(const Elf64_Phdr *segments, unsigned count, Elf64_Word type)
{
    for (unsigned i = 0; i < count; i++)
        if (segments[i].p_type == type)
            return &segments[i];
    return NULL;
}

static void take_entry(struct dynamic_tables *tables, const Elf64_Dyn *entry, uintptr_t base)
{
    /* glibc relocates the addresses, except where the section is read-only, as in the vDSO. */
    uintptr_t value = entry->d_un.d_val;
    const void *address = (const void *)(value < base ? base + value : value);
    if (entry->d_tag == DT_SYMTAB)
        tables->symbols = address;
    else if (entry->d_tag == DT_STRTAB)
        tables->strings = address;
    else if (entry->d_tag == DT_VERSYM)
        tables->versions = address;
    else if (entry->d_tag == DT_GNU_HASH)
        tables->gnu_hash = address;
    else if (entry->d_tag == DT_HASH)
        tables->sysv_hash = address;
    else if (entry->d_tag == DT_JMPREL)
        tables->of_calls.entries = address;
    else if (entry->d_tag == DT_PLTRELSZ)
        tables->of_calls.count = value / sizeof(Elf64_Rela);
    else if (entry->d_tag == DT_RELA)
        tables->of_data.entries = address;
    else if (entry->d_tag == DT_RELASZ)
        tables->of_data.count = value / sizeof(Elf64_Rela);
}

struct dynamic_tables dynamic_read(const Elf64_Phdr *segments, unsigned count, uintptr_t base)
{
    struct dynamic_tables tables = {0};
    const Elf64_Phdr *segment = dynamic_find_segment(segments, count, PT_DYNAMIC);
    if (!segment)
        return tables;
    for (const Elf64_Dyn *entry = (const void *)(base + segment->p_vaddr); entry->d_tag != DT_NULL; entry++)
        take_entry(&tables, entry, base);
    return tables;
}
