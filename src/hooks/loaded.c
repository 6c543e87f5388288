#include "hooks/loaded.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "hooks/dynamic.h"

/* Marks a symbol version that only programs linked against an older release bind to. */
#define VERSION_HIDDEN 0x8000

struct search {
    const char *name;
    bool past_hooks;
    struct loaded_function found;
};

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

/* Returns the symbol's index, or 0. */
static uint32_t find_in_table(const struct dynamic_tables *table, const char *name)
{
    if (table->gnu_hash)
        return find_by_gnu_hash(table, name);
    uint32_t symbol_count = table->sysv_hash ? table->sysv_hash[1] : 0;
    for (uint32_t index = 1; index < symbol_count; index++)
        if (defines_function(table, index, name))
            return index;
    return 0;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    /* An earlier definition belongs to a tool that forwards to the hooks: calling it would loop. */
    if (!search->past_hooks) {
        const Elf64_Phdr *dynamic = dynamic_find_segment(object->dlpi_phdr, object->dlpi_phnum, PT_DYNAMIC);
        search->past_hooks = dynamic && object->dlpi_addr + dynamic->p_vaddr == (uintptr_t)_DYNAMIC;
        return 0;
    }

    struct dynamic_tables table = dynamic_read(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr);
    uint32_t index = table.symbols && table.strings ? find_in_table(&table, search->name) : 0;
    if (!index)
        return 0;
    search->found.address = (void *)(object->dlpi_addr + table.symbols[index].st_value);
    search->found.library = object->dlpi_name;
    return 1;
}

struct loaded_function loaded_find(const char *name)
{
    struct search search = {.name = name};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

struct census {
    struct search search;
    unsigned count;
};

static int count_in_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct census *census = context;
    census->count += search_object(object, size, &census->search);
    return 0;
}

unsigned loaded_count(const char *name)
{
    struct census census = {.search.name = name};
    dl_iterate_phdr(count_in_object, &census);
    return census.count;
}

static int file_name_starts_with(struct dl_phdr_info *object, size_t size, void *prefix)
{
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    return text_starts_with(slash ? slash + 1 : object->dlpi_name, prefix);
}

bool loaded_has_library(const char *prefix)
{
    return dl_iterate_phdr(file_name_starts_with, (void *)prefix) != 0;
}

void loaded_pin(const char *library)
{
    /* The reference is never given back. A failure must not turn up in the program's next dlerror(). */
    if (library && !dlopen(library, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
}
