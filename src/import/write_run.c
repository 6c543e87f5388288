/* Writes the run. It goes over the dispatches twice, and the first time finds whatever is wrong with them. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "devices/core/aggregation.h"
#include "format/record/layout.h"
#include "import/infer_rotation.h"

struct storing {
    struct import *import;
    struct rotation rotation;
    char **command;
    const char *directory;
    sigset_t interrupts;

    /* The process that is being written. */
    struct builder *builder;
    uint64_t process;
    uint64_t dispatches;
    struct map units; /* by name: its id, which is also that of its path */
    struct map devices;
    struct dispatch dispatch;
    uint8_t later_counts[DISPATCH_LATER_ROOM(EVENTS_MAX)];
};

static void observe(void *context, struct dispatch_part *part)
{
    struct storing *storing = context;
    process_observe(storing->import, part);
    rotation_observe(&storing->rotation, storing->import, part);
    storing->import->dispatch_count++;
}

static void describe_text(struct storing *storing, enum block_kind kind, const char *text)
{
    builder_describe(storing->builder, &(struct meta_entry){.kind = kind, .text = text});
}

static void describe_events(struct storing *storing, const struct pass_rotation *pass)
{
    for (uint32_t index = 0; index < storing->import->slots.count; index++) {
        const struct counter_slot *slot = &storing->import->slots.items[index];
        const struct slot_rotation *use = &pass->slots[index];
        if (!use->is_used)
            continue;
        char name[1024];
        text_copy(name, sizeof name, slot->name);
        struct meta_event event = {
            .index = index,
            .available = true,
            .name = name,
            .generic = slot->is_ratio ? GENERIC_RATIO : GENERIC_SUMMED,
            .note = slot->is_ratio ? warning_of((char[WARNING_SIZE]){0}, WARN_RATIO_TOTAL) : "",
            .unit = "",
            .groups = use->rotates ? use->groups : 0,
            /* So that it is not scaled up to the calls that lack it. */
            .devices = slot->is_optional || (!use->rotates && use->is_lacking) ? UINT64_MAX : 0,
            .decimals = slot->decimals,
        };
        builder_describe(storing->builder, &(struct meta_entry){.kind = BLOCK_EVENT, .event = event});
    }
}

static void start_process(struct storing *storing, uint64_t process)
{
    const struct import *import = storing->import;
    const struct file_set *set = set_of_process(import, process);
    const struct imported_process *about = &import->processes.items[process];
    struct meta_process identity = {.pid = about->pid,
                                    .start_monotonic_ns = about->start_ns + about->shift_ns,
                                    .start_wall_ns =
                                        process_has_wall_clock(import, about) ? about->start_ns : 0,
                                    .host = about->host,
                                    .machine = "",
                                    .program = set_is_of_ascend(set) ? "msprof" : "rocprofv3",
                                    .version = ERGON_VERSION,
                                    .import_number = process + 1};
    storing->builder = builder_start(storing->directory, &identity);
    storing->process = process;
    storing->dispatches = 0;
    struct meta_schedule schedule = rotation_schedule(&storing->rotation, set->pass);
    builder_describe(storing->builder, &(struct meta_entry){.kind = BLOCK_SCHEDULE, .schedule = schedule});
    describe_events(storing, &storing->rotation.passes.items[set->pass]);
    describe_text(storing, BLOCK_COMMAND, "ergon");
    for (char **word = storing->command; *word; word++)
        describe_text(storing, BLOCK_COMMAND, *word);
    VECTOR_EACH(warning, &import->warnings.strings)
        describe_text(storing, BLOCK_WARNING, *warning);
}

static void end_process(struct storing *storing)
{
    int error = storing->builder ? builder_finish(storing->builder) : 0;
    if (error)
        import_fail(storing->import, "cannot write the run %s: %s", storing->directory,
                    file_error_text(error));
    storing->builder = NULL;
    map_free(&storing->units);
    map_free(&storing->devices);
}

static uint32_t unit_of(struct storing *storing, uint32_t name)
{
    if (!map_add(&storing->units, name))
        return map_get(&storing->units, name);
    uint32_t id = (uint32_t)storing->units.count;
    const char *text = storing->import->names.strings.items[name];
    builder_describe(storing->builder, &(struct meta_entry){.kind = BLOCK_NAME, .name = {id, text}});
    builder_describe(storing->builder, &(struct meta_entry){.kind = BLOCK_PATH, .path = {id, 0, id}});
    return id;
}

static void check_for_interrupt(struct storing *storing)
{
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &storing->interrupts);
    if (!sigisemptyset(&pending))
        import_fail(storing->import, "the import was interrupted");
}

static void store(void *context, struct dispatch_part *part)
{
    struct storing *storing = context;
    const struct file_set *set = set_of_process(storing->import, part->key.major);
    if (!storing->builder || storing->process != part->key.major) {
        end_process(storing);
        start_process(storing, part->key.major);
    }
    if (map_add(&storing->devices, part->device)) {
        struct meta_device device = storing->import->devices.items[part->device - 1];
        builder_describe(storing->builder, &(struct meta_entry){.kind = BLOCK_DEVICE, .device = device});
    }
    if (storing->dispatches++ % 65536 == 0)
        check_for_interrupt(storing);
    struct dispatch *dispatch = &storing->dispatch;
    dispatch->path = unit_of(storing, part->name);
    dispatch->owner_tid = part->tid;
    dispatch->device = part->device;
    dispatch->kind = part->is_transfer                        ? DISPATCH_TRANSFER
                     : set->has_counts && !part->counts.count ? DISPATCH_FILTERED
                                                              : DISPATCH_KERNEL;
    dispatch->number = part->number || part->is_transfer ? part->number : storing->dispatches;
    dispatch->queue = part->queue;
    dispatch->start_ns =
        part->start_ns ? part->start_ns + storing->import->processes.items[part->key.major].shift_ns : 0;
    dispatch->duration_ns = part->duration_ns;
    memcpy(dispatch->details, part->details, sizeof dispatch->details);
    dispatch->events = dispatch->later_size = 0;
    VECTOR_EACH(count, &part->counts)
        if (count->has_value)
            dispatch_add_count(dispatch, storing->import->counters.items[count->counter].slot_plus_one - 1,
                               count->value);
    dispatch->draw = rotation_draw(&storing->rotation, set->pass, part);
    builder_add(storing->builder, dispatch);
}

/* Interrupts wait until what is unfinished has been removed. */
static void write_run(struct storing *storing, char directory[PATH_MAX])
{
    const char *requested = storing->import->options->output;
    sigset_t saved;
    sigemptyset(&storing->interrupts);
    const int interrupts[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++) {
        struct sigaction action;
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&storing->interrupts, interrupts[i]);
    }
    sigprocmask(SIG_BLOCK, &storing->interrupts, &saved);
    bool is_new = !requested || access(requested, F_OK) != 0;
    int error = layout_create_run(requested, 0, directory, &(uint64_t){0});
    if (error) {
        import_fail(storing->import, "cannot make a run in %s: %s",
                    requested ? requested : LAYOUT_DEFAULT_PARENT, file_error_text(error));
        if (is_new && error != -EEXIST)
            rmdir(directory);
    } else {
        parts_each(storing->import, store, storing);
        end_process(storing);
    }
    if (!error && storing->import->error)
        layout_remove_unused(directory, is_new);
    sigprocmask(SIG_SETMASK, &saved, NULL);
}

bool import_write_run(struct import *import, char **command, char directory[PATH_MAX])
{
    struct storing storing = {.import = import, .command = command, .directory = directory};
    storing.dispatch.later_counts = storing.later_counts;
    if (parts_each(import, observe, &storing) && !import->dispatch_count)
        import_fail(import,
                    "there is nothing to import: %s%s no rows of kernels or operators; rocprofv3 records "
                    "them with --kernel-trace or --pmc",
                    import->sets.count == 1 ? set_path(import->sets.items) : "the files",
                    import->sets.count == 1 ? " has" : " have");
    if (!import->error) {
        processes_settle(import);
        rotation_settle(&storing.rotation, import);
        write_run(&storing, directory);
    }
    rotation_free(&storing.rotation);
    return !import->error;
}
