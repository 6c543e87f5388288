/* Decides how much of each binary's debug information is worth its time, and remembers each address.
 *
 * The user's own binaries, and any with little DWARF, give lines and inlined functions at once. The DWARF of
 * a package can cost more than a short run may spend on everything, so its functions come from its symbol
 * table, and its frames get their lines once the run is long enough to pay for them. Its inlined functions
 * are never split off, or a row would mean one thing in a short run and another in a long one. */
#include "stacks/symbols/symbols.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/name_list.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/symbols/binary_names.h"
#include "stacks/symbols/debug_info.h"
#include "stacks/symbols/elf_file.h"

#define SMALL_DWARF_BYTES (256 << 10)
#define LINES_BUDGET_DIVISOR 200 /* of the program's CPU time */
#define LINES_SHARE_DIVISOR 100  /* the least of that time that a binary must have had */
#define WARNED_SHARE_DIVISOR 20
#define WARNED_SAMPLES_MIN 5
#define ADDRESSES_MAX (1 << 17)
#define PENDING_MAX (1 << 15)
#define UNIT_BYTES_MAX (40 << 20)
#define LOOKUPS_PER_RELEASE 64

enum detail {
    DETAIL_NAMES,
    DETAIL_PENDING, /* each address has a frame of its own, to be renamed when lines are read */
    DETAIL_LINES,
    DETAIL_INLINES,
};

struct pending_frame {
    uint64_t address;
    uint32_t id;
};

struct module {
    struct binary_names names;
    struct debug_info *info;
    enum detail detail;
    uint64_t lines_cost_ns; /* 0 if there are none on this machine */
    VECTOR(struct pending_frame) pending;
    struct map known; /* by address: where its answer starts, plus 1 */
    unsigned lookups;
    uint64_t cpu_ns;
    uint64_t unnamed_ns;
    uint64_t unnamed_samples;
};

enum answer_word {
    ANSWER_COUNT,
    ANSWER_IS_NAMED,
    ANSWER_FRAMES,
};

struct symbols {
    struct sample_writer *writer;
    bool asks_debuginfod;
    VECTOR(struct module *) modules; /* by a binary's number; NULL until it is met */
    VECTOR(uint32_t) answers;
    size_t addresses;
    size_t lookups;
    uint64_t cpu_ns;
    uint64_t spent_ns;
};

struct symbols *symbols_new(struct sample_writer *writer, bool asks_debuginfod)
{
    struct symbols *symbols = heap_zeroed(1, sizeof *symbols);
    symbols->writer = writer;
    symbols->asks_debuginfod = asks_debuginfod;
    return symbols;
}

/* Whether the system's, conda's or pip's package manager put it there. */
static bool is_packaged(const char *path)
{
    if (text_starts_with(path, "/lib") || strstr(path, "/site-packages/") ||
        strstr(path, "/dist-packages/") ||
        (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/") &&
         !text_starts_with(path, "/usr/src/")))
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

static void open_debug_info(struct module *module, enum detail detail)
{
    const struct binary_names *names = &module->names;
    module->info = debug_info_new(names->binary, dwarf_file(module),
                                  names->debug ? names->debug_path : names->binary->path);
    module->detail = module->info ? detail : DETAIL_NAMES;
}

static struct module *module_of(struct symbols *symbols, struct binary *binary)
{
    struct module **slot = VECTOR_AT(&symbols->modules, binary->number);
    if (*slot)
        return *slot;
    struct module *module = *slot = heap_zeroed(1, sizeof *module);
    binary_names_open(&module->names, binary);
    struct debug_cost cost = debug_info_cost(dwarf_file(module));
    module->lines_cost_ns = cost.ns;
    if (cost.bytes && (cost.bytes <= SMALL_DWARF_BYTES || !is_packaged(binary->path)))
        open_debug_info(module, DETAIL_INLINES);
    else if (cost.bytes || symbols->asks_debuginfod)
        module->detail = DETAIL_PENDING;
    return module;
}

static void limit_memory(struct symbols *symbols)
{
    size_t bytes = 0;
    struct debug_info *largest = NULL;
    bool releases = ++symbols->lookups % LOOKUPS_PER_RELEASE == 0;
    VECTOR_EACH(slot, &symbols->modules) {
        struct module *module = *slot;
        if (module && module->info) {
            bytes += debug_info_bytes(module->info);
            if (!largest || debug_info_bytes(module->info) > debug_info_bytes(largest))
                largest = module->info;
        }
        if (!module || !releases || module->lookups < LOOKUPS_PER_RELEASE)
            continue;
        module->lookups = 0;
        elf_file_release_pages(module->names.elf);
        elf_file_release_pages(module->names.debug);
        if (module->info)
            debug_info_release_pages(module->info);
    }
    if (bytes > UNIT_BYTES_MAX)
        debug_info_forget(largest);
}

/* The frames are good until the next call. */
static size_t look_up(struct symbols *symbols, struct module *module, uint64_t address,
                      struct stack_frame frames[INLINE_DEPTH_MAX])
{
    module->lookups++;
    limit_memory(symbols);
    struct source_frame sources[INLINE_DEPTH_MAX];
    sources[0] = (struct source_frame){0};
    size_t count =
        module->info ? debug_info_find(module->info, address, module->detail == DETAIL_INLINES, sources) : 1;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (sources[i].function || i == count - 1)
            frames[kept++] =
                (struct stack_frame){FRAME_INLINED,   sources[i].function,        sources[i].file,
                                     sources[i].line, module->names.binary->name, 0};
    struct stack_frame *real = &frames[kept - 1];
    real->kind = FRAME_NATIVE;
    uint64_t start = 0;
    const char *symbol =
        sources[count - 1].overrides_symbol ? NULL : binary_names_find(&module->names, address, &start);
    real->function = symbol ? symbol : real->function;
    real->offset = real->function ? 0 : start;
    return kept;
}

static void settle_pending(struct symbols *symbols, struct module *module)
{
    module->detail = DETAIL_NAMES;
    if (module->lines_cost_ns || binary_names_download(&module->names))
        open_debug_info(module, DETAIL_LINES);
    module->unnamed_ns = module->names.has_symtab ? 0 : module->unnamed_ns;
    VECTOR_EACH(pending, &module->pending) {
        struct stack_frame frames[INLINE_DEPTH_MAX];
        look_up(symbols, module, pending->address, frames);
        sample_writer_rename(symbols->writer, pending->id, frames);
    }
    free(module->pending.items);
    memset(&module->pending, 0, sizeof module->pending);
}

static uint32_t add_pending(struct symbols *symbols, struct module *module, uint64_t address,
                            const struct stack_frame *frame)
{
    struct stack_frame unique = *frame;
    unique.line = module->names.binary->number + 1;
    unique.offset = address;
    uint32_t id = sample_writer_frame(symbols->writer, &unique);
    sample_writer_rename(symbols->writer, id, frame);
    *VECTOR_PUSH(&module->pending) = (struct pending_frame){address, id};
    return id;
}

static const uint32_t *answer(struct symbols *symbols, struct module *module, uint64_t address)
{
    uint32_t known = map_get(&module->known, address);
    if (known)
        return &symbols->answers.items[known - 1];
    if (++symbols->addresses > ADDRESSES_MAX) {
        VECTOR_EACH(each, &symbols->modules)
            if (*each)
                map_free(&(*each)->known);
        symbols->addresses = symbols->answers.count = 0;
    }
    if (module->pending.count == PENDING_MAX)
        settle_pending(symbols, module);
    struct stack_frame frames[INLINE_DEPTH_MAX];
    size_t count = look_up(symbols, module, address, frames);
    size_t start = symbols->answers.count;
    *VECTOR_PUSH(&symbols->answers) = (uint32_t)count;
    *VECTOR_PUSH(&symbols->answers) = frames[0].function != NULL;
    for (size_t i = 0; i < count; i++)
        *VECTOR_PUSH(&symbols->answers) = module->detail == DETAIL_PENDING
                                              ? add_pending(symbols, module, address, &frames[i])
                                              : sample_writer_frame(symbols->writer, &frames[i]);
    map_put(&module->known, address, (uint32_t)start + 1);
    return &symbols->answers.items[start];
}

size_t symbols_frames(struct symbols *symbols, struct binary *binary, uint64_t address,
                      const uint32_t **frames)
{
    const uint32_t *words = answer(symbols, module_of(symbols, binary), address);
    *frames = &words[ANSWER_FRAMES];
    return words[ANSWER_COUNT];
}

void symbols_count_sample(struct symbols *symbols, struct binary *binary, uint64_t address,
                          uint64_t weight_ns)
{
    symbols->cpu_ns += weight_ns;
    if (!binary)
        return;
    struct module *module = module_of(symbols, binary);
    module->cpu_ns += weight_ns;
    if (!answer(symbols, module, address)[ANSWER_IS_NAMED]) {
        module->unnamed_ns += weight_ns;
        module->unnamed_samples++;
    }
    if (module->detail == DETAIL_PENDING && module->lines_cost_ns &&
        module->cpu_ns >= symbols->cpu_ns / LINES_SHARE_DIVISOR &&
        symbols->spent_ns + module->lines_cost_ns <= symbols->cpu_ns / LINES_BUDGET_DIVISOR) {
        symbols->spent_ns += module->lines_cost_ns;
        settle_pending(symbols, module);
    }
}

static void warn_of_unnamed(struct symbols *symbols)
{
    struct name_list binaries = {0};
    uint64_t unnamed_ns = 0;
    VECTOR_EACH(slot, &symbols->modules) {
        const struct module *module = *slot;
        if (!module || module->unnamed_samples < WARNED_SAMPLES_MIN ||
            module->unnamed_ns <= symbols->cpu_ns / WARNED_SHARE_DIVISOR)
            continue;
        /* The section headers come last, so a truncated file has none. */
        bool is_whole = elf_nextscn(module->names.elf, NULL);
        name_list_add(&binaries, "%.100s (%s)", module->names.binary->name,
                      !is_whole || module->names.has_symtab ? "unreadable" : "stripped");
        unnamed_ns += module->unnamed_ns;
    }
    if (binaries.count)
        sample_writer_warn(symbols->writer,
                           warning_new(WARN_NO_SYMBOLS, 100.0 * (double)unnamed_ns / (double)symbols->cpu_ns,
                                       binaries.text));
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    /* A download may take minutes, and no sample can be written meanwhile. */
    VECTOR_EACH(module, &symbols->modules)
        if (*module && (*module)->detail == DETAIL_PENDING && !(*module)->lines_cost_ns)
            settle_pending(symbols, *module);
    warn_of_unnamed(symbols);
    VECTOR_EACH(slot, &symbols->modules) {
        struct module *module = *slot;
        if (!module)
            continue;
        debug_info_free(module->info);
        binary_names_close(&module->names);
        map_free(&module->known);
        free(module->pending.items);
        free(module);
    }
    free(symbols->modules.items);
    free(symbols->answers.items);
    free(symbols);
}
