#include "hooks/core/elf_dynamic.h"

#include <stdbool.h>
#include <string.h>

/* Marks a symbol version that only programs linked against an older release bind to. */
#define VERSION_HIDDEN 0x8000

const Elf64_Phdr *dynamic_find_segment(const Elf64_Phdr *segments, unsigned count, Elf64_Word type)
{
    for (unsigned i = 0; i < count; i++)
        if (segments[i].p_type == type)
            return &segments[i];
    return NULL;
}

const Elf64_Phdr *dynamic_segment_at(const Elf64_Phdr *segments, unsigned count, uintptr_t offset)
{
    for (unsigned i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && offset - segments[i].p_vaddr < segments[i].p_memsz)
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
    else if (entry->d_tag == DT_RELACOUNT)
        tables->of_data.relative_count = value;
    else if (entry->d_tag == DT_SONAME)
        tables->soname = value;
}

struct dynamic_tables dynamic_read(const Elf64_Phdr *segments, unsigned count, uintptr_t base)
{
    struct dynamic_tables tables = {0};
    const Elf64_Phdr *segment = dynamic_find_segment(segments, count, PT_DYNAMIC);
    if (!segment)
        return tables;
    tables.entries = (const void *)(base + segment->p_vaddr);
    for (const Elf64_Dyn *entry = tables.entries; entry->d_tag != DT_NULL; entry++)
        take_entry(&tables, entry, base);
    return tables;
}

static bool defines_function(const struct dynamic_tables *table, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           !(table->versions && (table->versions[index] & VERSION_HIDDEN)) &&
           strcmp(table->strings + symbol->st_name, name) == 0;
}

/* The table is four words, a Bloom filter, the buckets, and a word per symbol whose low bit ends a chain. */
static uint32_t find_by_gnu_hash(const struct dynamic_tables *table, const char *name)
{
    uint32_t bucket_count = table->gnu_hash[0];
    uint32_t first_hashed = table->gnu_hash[1];
    const uint32_t *buckets = table->gnu_hash + 4 + 2 * table->gnu_hash[2];
    const uint32_t *chains = buckets + bucket_count;

    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;

    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (defines_function(table, index, name))
            return index;
        if (chains[index - first_hashed] & 1)
            break;
    }
    return 0;
}

uint32_t dynamic_find_function(const struct dynamic_tables *table, const char *name)
{
    if (!table->symbols || !table->strings)
        return 0;
    if (table->gnu_hash)
        return find_by_gnu_hash(table, name);
    uint32_t symbol_count = table->sysv_hash ? table->sysv_hash[1] : 0;
    for (uint32_t index = 1; index < symbol_count; index++)
        if (defines_function(table, index, name))
            return index;
    return 0;
}
