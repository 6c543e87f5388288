#include "stacks/symbols/module.h"

#include <string.h>
#include <unistd.h>

#include "stacks/binaries/elf_file.h"

#define SMALL_DWARF_BYTES (256 << 10)
#define PACKAGE_INFLATED_BYTES_MAX (32 << 20)
#define LOOKUPS_PER_RELEASE 64

/* Whether the system's, conda's or pip's package manager put it there. */
static bool is_packaged(const char *path)
{
    static const char *const places[] = {"/usr/bin/", "/usr/sbin/", "/usr/lib", "/lib/", "/lib64/"};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++)
        if (text_starts_with(path, places[i]))
            return true;
    if (strstr(path, "/site-packages/") || strstr(path, "/dist-packages/"))
        return true;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *records = heap_format("%.*s/conda-meta", (int)(slash - path), path);
        if (!access(records, F_OK))
            return true;
    }
    return false;
}

static Elf *dwarf_file(const struct module *module)
{
    return module->names.debug ? module->names.debug : module->names.elf;
}

static enum detail choose_detail(struct module *module)
{
    struct debug_cost cost = debug_info_cost(dwarf_file(module));
    module->lines_cost_ns = cost.ns;
    if (!cost.bytes)
        return module->asks_debuginfod ? DETAIL_PENDING : DETAIL_NAMES;
    if (cost.bytes <= SMALL_DWARF_BYTES || !is_packaged(module->binary->path))
        return DETAIL_INLINES;
    return cost.inflated_bytes <= PACKAGE_INFLATED_BYTES_MAX ? DETAIL_PENDING : DETAIL_NAMES;
}

static void open_module(struct module *module)
{
    struct binary_names *names = &module->names;
    module->is_open = true;
    binary_names_open(names, module->binary);
    if (module->detail == DETAIL_UNDECIDED)
        module->detail = choose_detail(module);
    if (module->detail == DETAIL_LINES && !module->lines_cost_ns)
        binary_names_download(names);
    /* The section headers come last, so a truncated file has none. */
    module->is_stripped = !names->has_symtab && elf_nextscn(names->elf, NULL);
    if (module->detail >= DETAIL_LINES)
        module->info = debug_info_new(module->binary, dwarf_file(module),
                                      names->debug ? names->debug_path : module->binary->path,
                                      module->detail == DETAIL_INLINES);
}

void module_close(struct module *module)
{
    if (!module->is_open)
        return;
    debug_info_free(module->info);
    binary_names_close(&module->names);
    module->info = NULL;
    module->is_open = false;
}

void module_add_lines(struct module *module)
{
    module_close(module);
    module->detail = DETAIL_LINES;
}

size_t module_frames(struct module *module, uint64_t address, struct stack_frame frames[INLINE_DEPTH_MAX])
{
    if (!module->is_open)
        open_module(module);
    if (++module->lookups % LOOKUPS_PER_RELEASE == 0) {
        elf_file_release_pages(module->names.elf);
        elf_file_release_pages(module->names.debug);
        if (module->info)
            debug_info_release_pages(module->info);
    }
    struct source_frame sources[INLINE_DEPTH_MAX];
    sources[0] = (struct source_frame){0};
    size_t count = module->info ? debug_info_find(module->info, address, sources) : 1;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (sources[i].function || i == count - 1)
            frames[kept++] = (struct stack_frame){FRAME_INLINED,   sources[i].function,  sources[i].file,
                                                  sources[i].line, module->binary->name, 0};
    struct stack_frame *real = &frames[kept - 1];
    real->kind = FRAME_NATIVE;
    uint64_t start = 0;
    const char *symbol =
        sources[count - 1].overrides_symbol ? NULL : binary_names_find(&module->names, address, &start);
    real->function = symbol ? symbol : real->function;
    real->offset = real->function ? 0 : start;
    return kept;
}
