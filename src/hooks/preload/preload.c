/* libergon-preload.so, the one thing that `ergon run` puts into every process. It loads the hooks when a file
 * that holds one of their runtimes is loaded, and from then on tells them of each new file.
 *
 * Whatever is preloaded meets every loader, sanitizer and collector of the command. So this is a stub that
 * defines nothing that a program looks for, and has no thread-local data. LD_AUDIT is no way out: with any
 * auditor, a program built with ThreadSanitizer fails to start for want of static TLS. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "hooks/core/attach.h"
#include "hooks/core/elf_dynamic.h"
#include "hooks/core/names.h"

/* See preload.map. */
#define EXPORT_UNLISTED(function, name)                                                                      \
    __attribute__((visibility("default"))) void function(void);                                              \
    __asm__(".symver " #function ", " name "@ERGON_PRELOAD")

#pragma weak _r_debug
#pragma weak dlopen
extern void __asan_init(void) __attribute__((weak));

static unsigned long long files_seen; /* as dlpi_adds counts them */
static __typeof__(ergon_hooks_attach) *attach;
static bool has_tried;
static char *hidden_name;

/* libc sets `environ` when it starts, and dlopen() must wait for that. clearenv() unsets it again. Only glibc
 * has `_r_debug`. */
static bool glibc_has_started(void)
{
    return &_r_debug && (environ || __atomic_load_n(&files_seen, __ATOMIC_RELAXED)) && dlopen;
}

/* Not by $ORIGIN, which would be a sanitizer's own when that intercepts dlopen(). */
static void load_hooks(void)
{
    char path[PATH_MAX + sizeof HOOKS_LIBRARY];
    Dl_info self;
    if (has_tried)
        return;
    has_tried = true;
    if (!dladdr(&attach, &self) || !realpath(hidden_name ? hidden_name : self.dli_fname, path))
        return;
    memcpy(strrchr(path, '/') + 1, HOOKS_LIBRARY, sizeof HOOKS_LIBRARY);
    void *hooks = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    attach = hooks ? (__typeof__(attach))dlsym(hooks, "ergon_hooks_attach") : NULL;
    dlerror();
}

/* The loader lists files in the order in which it loaded them. */
struct survey {
    uintptr_t caller;
    unsigned long long adds;
    size_t count;
    size_t callers_position; /* from 1 */
};

static int count_file(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    struct survey *survey = context;
    survey->adds = file->dlpi_adds;
    if (survey->adds == __atomic_load_n(&files_seen, __ATOMIC_RELAXED))
        return 1;
    survey->count++;
    if (dynamic_segment_at(file->dlpi_phdr, file->dlpi_phnum, survey->caller - file->dlpi_addr))
        survey->callers_position = survey->count;
    return 0;
}

static int find_runtime(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    size_t *to_skip = context;
    if (*to_skip) {
        --*to_skip;
        return 0;
    }
    struct dynamic_tables tables = dynamic_read(file->dlpi_phdr, file->dlpi_phnum, file->dlpi_addr);
    for (size_t i = 0; i < ARRAY_SIZE(runtime_markers); i++)
        if (dynamic_find_function(&tables, runtime_markers[i]))
            return 1;
    return 0;
}

/* New files are relocated once one of them calls. An older caller could meet another thread's, half loaded.
 */
static void look_at_new_files(const void *caller)
{
    struct survey survey = {.caller = (uintptr_t)caller};
    dl_iterate_phdr(count_file, &survey);
    size_t first_new = excess(survey.count, survey.adds - __atomic_load_n(&files_seen, __ATOMIC_RELAXED));
    if (survey.callers_position <= first_new)
        return;
    __atomic_store_n(&files_seen, survey.adds, __ATOMIC_RELAXED);
    int saved_errno = errno;
    if (!has_tried && dl_iterate_phdr(find_runtime, &(size_t){first_new}))
        load_hooks();
    if (attach)
        attach(first_new, survey.count);
    errno = saved_errno;
}

/* glibc's start-up code in every file calls this if it exists, between relocation and the constructors.
 * Wrapping dlopen() instead would change whose search path it uses, and miss the constructors. */
EXPORT_UNLISTED(on_file_start, "__gmon_start__");
void on_file_start(void)
{
    if (glibc_has_started())
        look_at_new_files(__builtin_return_address(0));
}

/* AddressSanitizer ends the program unless its library is the first one that has a name, and it looks before
 * any constructor runs. Only the resolver of an indirect function runs earlier. So under AddressSanitizer the
 * resolver of ergon_private_reveal() hides this file's name, and the function gives it back. */
static struct link_map *own_link_map(void)
{
    struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

static void reveal(void)
{
    if (hidden_name)
        own_link_map()->l_name = hidden_name;
}

__attribute__((used)) static __typeof__(&reveal) hide(void)
{
    struct link_map *map = __asan_init ? own_link_map() : NULL;
    if (map) {
        hidden_name = map->l_name;
        map->l_name = "";
    }
    return reveal;
}

EXPORT_UNLISTED(indirect_reveal, "ergon_private_reveal");
void indirect_reveal(void) __attribute__((ifunc("hide")));
/* Called through an import, which the loader binds after those that hide() uses, and musl leaves unbound. */
extern void ergon_private_reveal(void) __attribute__((weak));

/* A program built with -pg has a __gmon_start__ of its own, which comes first and does nothing once the
 * program has started. The loader passes over a symbol whose value is 0, so later files get this one's. */
static int unlist_programs_own(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct dynamic_tables tables = dynamic_read(program->dlpi_phdr, program->dlpi_phnum, program->dlpi_addr);
    uint32_t index = dynamic_find_function(&tables, "__gmon_start__");
    if (!index)
        return 1;
    Elf64_Addr *value = (Elf64_Addr *)&tables.symbols[index].st_value;
    const Elf64_Phdr *segment =
        dynamic_segment_at(program->dlpi_phdr, program->dlpi_phnum, (uintptr_t)value - program->dlpi_addr);
    int protection =
        PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    void *page = (void *)((uintptr_t)value & -(uintptr_t)getpagesize());
    if (mprotect(page, 1, protection | PROT_WRITE) == 0) {
        *value = 0;
        mprotect(page, 1, protection);
    }
    return 1;
}

/* A static Kokkos has no marker, and aborts over two tools unless the hook withdraws. */
static bool kokkos_may_get_two_tools(int argc, char **argv)
{
    return getenv(KOKKOS_VARIABLE) && (getenv(KOKKOS_OLD_VARIABLE) || kokkos_option_names_a_tool(argc, argv));
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
    if (!glibc_has_started())
        return;
    ergon_private_reveal();
    if (!files_seen)
        dl_iterate_phdr(unlist_programs_own, NULL);
    look_at_new_files(&attach);
    if (kokkos_may_get_two_tools(argc, argv))
        load_hooks();
}
