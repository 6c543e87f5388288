/* Creates a meta file and appends to it. */
#include "format/record/meta.h"

#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pages.h"
#include "base/proc.h"
#include "base/text.h"
#include "base/warnings/codes.h"
#include "format/record/layout.h"

/* Kept set aside, so that a process can still tell how it ended when the disk is full. */
#define ENDING_BYTES 2048UL

#define SLOT_SPARE_BYTES 16

static size_t encode(struct meta_writer *writer, const struct meta_entry *entry)
{
    return (size_t)(meta_encode(writer->staging + sizeof(struct block_header), *entry) - writer->staging);
}

/* The spare bytes read as trailing fields of 0. */
static size_t seal(struct meta_writer *writer, enum block_kind kind, size_t used, size_t size)
{
    memset(writer->staging + used, 0, size - used);
    return block_seal(writer->staging, kind, writer->staging + size);
}

static int append_entry(struct meta_writer *writer, const struct meta_entry *entry, struct meta_slot *slot)
{
    size_t used = encode(writer, entry);
    size_t size = seal(writer, entry->kind, used, slot ? used + used / 4 + SLOT_SPARE_BYTES : used);
    int error = appender_write(&writer->file, writer->staging, size);
    if (!error && slot)
        *slot = (struct meta_slot){writer->file.size - size, (uint32_t)size};
    if (!error && entry->kind != BLOCK_EXIT && writer->file.size + ENDING_BYTES > writer->reserved_size) {
        appender_reserve(&writer->file, 2 * ENDING_BYTES);
        writer->reserved_size = writer->file.size + 2 * ENDING_BYTES;
    }
    return error;
}

static void keep_loss(struct meta_writer *writer, const struct meta_entry *entry, int error)
{
    uint64_t ms = excess(clock_monotonic_ns(), writer->start_ns) / NS_PER_MS;
    if (entry->kind == BLOCK_LOSS)
        text_copy(writer->untold_loss, sizeof writer->untold_loss, entry->text);
    else if (entry->kind != BLOCK_NAME && entry->kind != BLOCK_PATH && entry->kind != BLOCK_STACK_TABLE)
        warning_format(writer->untold_loss, sizeof writer->untold_loss, WARN_META_WRITES_FAILED,
                       (int)getpid(), program_invocation_short_name, (unsigned)(ms / 1000),
                       (unsigned)(ms % 1000), file_error_text(error));
}

int meta_write_in_slot(struct meta_writer *writer, struct meta_slot *slot, const struct meta_entry *entry)
{
    if (slot)
        *slot = (struct meta_slot){0};
    const struct meta_entry loss = {.kind = BLOCK_LOSS, .text = writer->untold_loss};
    int error = writer->untold_loss[0] ? append_entry(writer, &loss, NULL) : 0;
    if (error)
        return error;
    writer->untold_loss[0] = '\0';
    error = append_entry(writer, entry, slot);
    if (error)
        keep_loss(writer, entry, error);
    return error;
}

int meta_write(struct meta_writer *writer, const struct meta_entry *entry)
{
    return meta_write_in_slot(writer, NULL, entry);
}

bool meta_rewrite(struct meta_writer *writer, const struct meta_slot *slot, const struct meta_entry *entry)
{
    size_t used = encode(writer, entry);
    /* A kill can cut a write short only between pages. */
    if (used > slot->size || slot->offset % SMALLEST_PAGE + slot->size > SMALLEST_PAGE ||
        writer->untold_loss[0])
        return false;
    seal(writer, entry->kind, used, slot->size);
    /* Appending nothing makes sure that the descriptor is still the file's. */
    return appender_write(&writer->file, "", 0) == 0 &&
           file_write_at(writer->file.held.fd, writer->staging, slot->size, slot->offset) == 0;
}

int meta_create(struct meta_writer *writer, const char *run, uint64_t run_id, struct meta_job job,
                uint64_t start_monotonic_ns, bool ticks_from_counter)
{
    writer->file.held.fd = -1;
    int error = layout_create_process(run, run_id, getpid(), writer->directory);
    return error ? error : meta_create_in(writer, job, start_monotonic_ns, ticks_from_counter);
}

int meta_create_in(struct meta_writer *writer, struct meta_job job, uint64_t start_monotonic_ns,
                   bool ticks_from_counter)
{
    int error = file_path(writer->file.path, "%s/" LAYOUT_META, writer->directory);
    if (!error)
        error = appender_create(&writer->file);
    if (error)
        return error;
    writer->reserved_size = 0;
    writer->untold_loss[0] = '\0';
    writer->start_ns = start_monotonic_ns;

    struct utsname system = {0};
    uname(&system);
    struct meta_process process = {
        .pid = (uint32_t)getpid(),
        .parent_pid = (uint32_t)getppid(),
        .job = job,
        .start_monotonic_ns = start_monotonic_ns,
        .start_wall_ns = clock_wall_ns() - (clock_monotonic_ns() - start_monotonic_ns),
        .ticks_from_counter = ticks_from_counter,
        .host = system.nodename,
        .machine = system.machine,
        .program = program_invocation_short_name,
        .version = ERGON_VERSION,
        .pid_namespace = proc_pid_namespace(),
    };
    return meta_write(writer, &(struct meta_entry){.kind = BLOCK_PROCESS, .process = process});
}
