/* Gives each newly loaded file to the hooks of the runtimes that are present. */
#include "hooks/core/attach.h"

#include "base/util.h"
#include "hooks/core/loaded.h"
#include "hooks/core/symbol_cache.h"

#define LIST_HOOK(name, marker) {marker, name##_attach, false},

static struct {
    const char *marker;
    void (*attach)(const struct symbol_object *file);
    bool has_appeared;
} hooks[] = {EACH_MARKER(LIST_HOOK)};

void ergon_hooks_attach(size_t first, size_t end)
{
    symbol_cache_forget_unloaded();
    for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
        size_t index = hooks[i].has_appeared ? first : 0;
        hooks[i].has_appeared = hooks[i].has_appeared || loaded_find(hooks[i].marker);
        /* One at a time, since dlsym() must not be called inside dl_iterate_phdr(). */
        for (; hooks[i].has_appeared && index < end; index++) {
            struct symbol_object file = symbol_object_listed(index);
            if (file.start && !symbol_is_in_hooks(file.start))
                hooks[i].attach(&file);
        }
    }
}
