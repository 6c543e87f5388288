#include "hooks/core/imports.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hooks/core/elf_dynamic.h"
#include "hooks/core/loaded.h"
#include "hooks/core/warn.h"

#if defined(__x86_64__)
#define CALL_SLOT R_X86_64_JUMP_SLOT
#define ADDRESS_SLOT R_X86_64_GLOB_DAT
#else
#define CALL_SLOT R_AARCH64_JUMP_SLOT
#define ADDRESS_SLOT R_AARCH64_GLOB_DAT
#endif

static void visit_table(const struct symbol_object *object, const struct dynamic_tables *tables,
                        struct relocations table, void (*visit)(const struct import *))
{
    for (size_t i = table.relative_count; i < table.count; i++) {
        const Elf64_Rela *entry = &table.entries[i];
        unsigned type = ELF64_R_TYPE(entry->r_info);
        const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(entry->r_info)];
        if (type == CALL_SLOT || type == ADDRESS_SLOT)
            visit(&(struct import){object, tables->strings + symbol->st_name,
                                   (void **)(object->base + entry->r_offset), type == CALL_SLOT,
                                   symbol->st_shndx != SHN_UNDEF});
    }
}

void imports_visit(const struct symbol_object *object, void (*visit)(const struct import *import))
{
    struct dynamic_tables tables = dynamic_read(object->segments, object->segment_count, object->base);
    visit_table(object, &tables, tables.of_calls, visit);
    visit_table(object, &tables, tables.of_data, visit);
}

/* A fixed-address executable that takes a function's address makes its own call stub that address for the
 * whole process. The stub jumps through the executable's slot, so wrapping it would loop. */
static bool is_call_stub(const void *address)
{
    const char *path = symbol_object_at(address).path;
    Dl_info info;
    const Elf64_Sym *symbol = NULL;
    return path && !*path && dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
           (!symbol || symbol->st_shndx == SHN_UNDEF);
}

/* The global scope comes first. The rest of a file's scope cannot be searched with dlopen(), which might run
 * constructors early. */
static void *predict_binding(const struct import *import)
{
    void *global = dlsym(RTLD_DEFAULT, import->name);
    dlerror();
    if (global)
        return is_call_stub(global) ? loaded_find(import->name) : global;
    void *near = loaded_find_near(import->object, import->name);
    if (near || loaded_count(import->name) < 2)
        return near ? near : loaded_find(import->name);
    import_warn(import, "several libraries define it; set LD_BIND_NOW=1");
    return NULL;
}

/* Until its first call, a lazy slot points into the file's own call stubs. */
static bool may_be_unbound(const struct import *import)
{
    const struct symbol_object *file = import->object;
    return import->may_be_lazy &&
           dynamic_segment_at(file->segments, file->segment_count, (uintptr_t)*import->slot - file->base) &&
           !(import->is_own && *import->slot == loaded_find_in(file, import->name));
}

void *import_target(const struct import *import)
{
    if (may_be_unbound(import))
        return predict_binding(import);
    void *bound = *import->slot;
    return symbol_is_in_hooks(bound) || is_call_stub(bound) ? NULL : bound;
}

/* The dynamic linker protects the whole pages of this segment, and leaves a last partial one writable. */
static bool is_protected(const struct symbol_object *object, uintptr_t page, uintptr_t page_size)
{
    const Elf64_Phdr *segment = dynamic_find_segment(object->segments, object->segment_count, PT_GNU_RELRO);
    if (!segment)
        return false;
    uintptr_t start = object->base + segment->p_vaddr;
    return page >= (start & -page_size) && page < ((start + segment->p_memsz) & -page_size);
}

void import_redirect(const struct import *import, void *function)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)import->slot & -page_size;
    bool protected = is_protected(import->object, page, page_size);
    if (protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0) {
        import_warn(import, "the system does not let its table of imports be changed");
        return;
    }
    __atomic_store_n(import->slot, function, __ATOMIC_RELEASE);
    if (protected)
        mprotect((void *)page, page_size, PROT_READ);
}

void import_bind_now(const struct import *import)
{
    void *target = may_be_unbound(import) ? predict_binding(import) : NULL;
    if (target)
        import_redirect(import, target);
}

void import_warn(const struct import *import, const char *cause)
{
    HOOK_WARN_ONCE(WARN_CALLS_NOT_HOOKED, import->name,
                   *import->object->path ? import->object->path : "the program", cause);
}
