#include "hooks/core/loaded.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "hooks/core/elf_dynamic.h"

struct search {
    const char *name;
    const char *needed; /* the name of the only library to search, or NULL */
    bool counts_all;    /* it goes on after the first */
    void *found;
    unsigned count;
};

static bool is_called(const struct dl_phdr_info *object, const struct dynamic_tables *table, const char *name)
{
    return strcmp(object->dlpi_name, name) == 0 || strcmp(basename(object->dlpi_name), name) == 0 ||
           strcmp(table->strings + table->soname, name) == 0;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct dynamic_tables table = dynamic_read(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr);
    uint32_t index = dynamic_find_function(&table, search->name);
    if (!index || (search->needed && !is_called(object, &table, search->needed)))
        return 0;
    search->found = (void *)(object->dlpi_addr + table.symbols[index].st_value);
    search->count++;
    return !search->counts_all;
}

void *loaded_find(const char *name)
{
    struct search search = {.name = name};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

void *loaded_find_in(const struct symbol_object *file, const char *name)
{
    struct dynamic_tables table = dynamic_read(file->segments, file->segment_count, file->base);
    uint32_t index = dynamic_find_function(&table, name);
    return index ? (void *)(file->base + table.symbols[index].st_value) : NULL;
}

static int needs_file(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    struct dynamic_tables table = dynamic_read(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr);
    for (const Elf64_Dyn *entry = table.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(table.strings + entry->d_un.d_val), basename(path)) == 0)
            return 1;
    return 0;
}

void *loaded_find_near(const struct symbol_object *file, const char *name)
{
    if (dl_iterate_phdr(needs_file, (void *)file->path))
        return NULL;
    struct dynamic_tables table = dynamic_read(file->segments, file->segment_count, file->base);
    struct search search = {.name = name, .found = loaded_find_in(file, name)};
    for (const Elf64_Dyn *entry = table.entries; !search.found && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        search.needed = table.strings + entry->d_un.d_val;
        dl_iterate_phdr(search_object, &search);
    }
    return search.found;
}

unsigned loaded_count(const char *name)
{
    struct search search = {.name = name, .counts_all = true};
    dl_iterate_phdr(search_object, &search);
    return search.count;
}

static int file_name_starts_with(struct dl_phdr_info *object, size_t size, void *prefix)
{
    (void)size;
    return text_starts_with(basename(object->dlpi_name), prefix);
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
