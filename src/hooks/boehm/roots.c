#include "hooks/boehm/roots.h"

#include <link.h>
#include <string.h>

#include "hooks/core/names.h"
#include "hooks/core/wrapper.h"

struct listing {
    int (*visit)(struct dl_phdr_info *file, size_t size, void *context);
    void *context;
    bool is_past_hooks;
};

static int visit_unless_own(struct dl_phdr_info *file, size_t size, void *context)
{
    struct listing *listing = context;
    const char *name = basename(file->dlpi_name);
    bool is_hooks = strcmp(name, HOOKS_LIBRARY) == 0;
    listing->is_past_hooks |= is_hooks;
    /* A libergon that came before the hooks is the program's, and is there without `ergon run` too. */
    if (is_hooks || strcmp(name, PRELOAD_LIBRARY) == 0 || strcmp(name, DEVICES_LIBRARY) == 0 ||
        (listing->is_past_hooks && strcmp(name, RECORDER_LIBRARY) == 0))
        return 0;
    return listing->visit(file, size, listing->context);
}

static long list_files(const struct wrapper *wrapper, long *words)
{
    struct listing listing = {(__typeof__(listing.visit))words[0], (void *)words[1], false};
    words[0] = (long)visit_unless_own;
    words[1] = (long)&listing;
    return wrapper_forward(wrapper, words);
}

static void wrap_import(const struct import *import)
{
    if (strcmp(import->name, "dl_iterate_phdr") == 0)
        wrapper_install(import, list_files, 0);
}

void roots_hide_own_files(const struct symbol_object *libgc)
{
    imports_visit(libgc, wrap_import);
}
