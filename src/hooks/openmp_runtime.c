#include "hooks/openmp_runtime.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/pages.h"
#include "base/text.h"
#include "hooks/dynamic.h"
#include "hooks/loaded.h"
#include "hooks/symbol.h"
#include "hooks/symbol_cache.h"

#define GOMP_NAME(name) "GOMP_" #name,
static const char *const function_names[] = {GOMP_FUNCTIONS(GOMP_NAME)};

struct runtime {
    struct runtime *next;
    const void *object;
    void *functions[GOMP_FUNCTION_COUNT];
};

/* What a file's relocations say of its calls into OpenMP. */
struct imports {
    bool any;
    struct symbol_object bound_to;
};

static _Atomic(struct runtime *) runtimes;

static void scan_relocations(const struct symbol_object *object, const struct dynamic_tables *tables,
                             struct relocations table, struct imports *imports)
{
    size_t count = table.entries && tables->symbols && tables->strings ? table.count : 0;
    for (size_t i = 0; i < count && !imports->bound_to.start; i++) {
        const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(table.entries[i].r_info)];
        const char *name = tables->strings + symbol->st_name;
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT || ELF64_ST_TYPE(symbol->st_info) == STT_TLS ||
            !(text_starts_with(name, "GOMP_") || text_starts_with(name, "omp_get_") ||
              text_starts_with(name, "__kmpc_")))
            continue;
        imports->any = true;
        const void *target;
        memcpy(&target, (const void *)(object->base + table.entries[i].r_offset), sizeof target);
        struct symbol_object definer = symbol_object_at(target);
        /* A lazy binding still points into the file itself. */
        if (definer.start != object->start && !symbol_is_in_hooks(target))
            imports->bound_to = definer;
    }
}

static const struct runtime *keep(const struct runtime *found)
{
    for (const struct runtime *known = atomic_load(&runtimes); known; known = known->next)
        if (memcmp(known->functions, found->functions, sizeof found->functions) == 0)
            return known;

    static struct runtime spare;
    struct runtime *runtime = pages_allocate(sizeof *runtime);
    if (!runtime) {
        spare = *found;
        return &spare;
    }
    *runtime = *found;
    runtime->next = atomic_load(&runtimes);
    while (!atomic_compare_exchange_weak(&runtimes, &runtime->next, runtime))
        continue;
    return runtime;
}

/* The dynamic linker's order: the global scope, then the caller's dependencies. But a runtime may have become
 * global only after the caller was bound to another, so the caller's bindings overrule it. */
static const struct runtime *resolve(const struct symbol_object *caller, const struct symbol_object *bound_to)
{
    const void *global = symbol_object_at(dlsym(RTLD_NEXT, "omp_get_level")).start;
    bool overruled = bound_to->start && bound_to->start != global;
    const char *path = bound_to->start ? bound_to->path : caller->path;
    void *local = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

    struct runtime found = {0};
    for (unsigned i = 0; i < GOMP_FUNCTION_COUNT; i++) {
        void *function = dlsym(RTLD_NEXT, function_names[i]);
        if (local && (!function || (overruled && symbol_object_at(function).start == global)))
            function = dlsym(local, function_names[i]);
        if (!function || symbol_is_in_hooks(function))
            function = loaded_find(function_names[i]).address;
        found.functions[i] = function;
    }
    struct symbol_object library = symbol_object_at(found.functions[NEXT_barrier]);
    found.object = library.start;
    loaded_pin(library.path);
    if (local)
        symbol_cache_release(local);
    dlerror();
    return keep(&found);
}

/* Returns 0 for a file that makes no OpenMP call. */
static uintptr_t find_for_object(const void *start)
{
    for (const struct runtime *known = atomic_load(&runtimes); known; known = known->next)
        if (known->object == start)
            return (uintptr_t)known;

    struct symbol_object object = symbol_object_at(start);
    struct imports imports = {0};
    struct dynamic_tables tables = dynamic_read(object.segments, object.segment_count, object.base);
    scan_relocations(&object, &tables, tables.of_calls, &imports);
    scan_relocations(&object, &tables, tables.of_data, &imports);
    return imports.any ? (uintptr_t)resolve(&object, &imports.bound_to) : 0;
}

/* By file, so that a worker finds what its leader resolved: dlsym() would hang if the leader were running a
 * constructor inside dlopen(). */
static uintptr_t find_for_code(const void *code)
{
    static struct symbol_cache by_object;
    const void *start = symbol_object_at(code).start;
    return start ? symbol_cache_get(&by_object, start, find_for_object) : 0;
}

static uintptr_t find_default(const void *code)
{
    struct symbol_object caller = symbol_object_at(code);
    return (uintptr_t)resolve(&caller, &(struct symbol_object){0});
}

void *runtime_function(enum gomp_function function, const void *code, const void *region_code)
{
    static struct symbol_cache by_code;
    static struct symbol_cache defaults;
    uintptr_t runtime = symbol_cache_get(&by_code, code, find_for_code);
    if (!runtime && region_code) {
        code = region_code;
        runtime = symbol_cache_get(&by_code, code, find_for_code);
    }
    if (!runtime)
        runtime = symbol_cache_get(&defaults, code, find_default);

    void *address = ((const struct runtime *)runtime)->functions[function];
    if (!address)
        address = loaded_find(function_names[function]).address;
    if (address)
        return address;
    log_message("the program called %s, which no loaded library defines", function_names[function]);
    _exit(127);
}
