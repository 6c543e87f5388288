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

static size_t encode(uint8_t *block, const struct meta_entry *entry)
{
    return (size_t)(meta_encode(block + sizeof(struct block_header), *entry) - block);
}

/* The spare bytes read as trailing fields of 0. */
static size_t seal(uint8_t *block, enum block_kind kind, size_t used, size_t size)
{
    memset(block + used, 0, size - used);
    return block_seal(block, kind, block + size);
}

static int append_staged(struct meta_writer *writer, size_t size, bool is_exit)
{
    if (writer->memory && size <= writer->memory_size - writer->memory_used) {
        memcpy(writer->memory + writer->memory_used, writer->staging, size);
        writer->memory_used += size;
        return 0;
    }
    int error = writer->memory ? writer->outgrows_memory() : 0;
    error = error ? error : appender_write(&writer->file, writer->staging, size);
    if (!error && !is_exit && writer->file.size + ENDING_BYTES > writer->reserved_size) {
        appender_reserve(&writer->file, 2 * ENDING_BYTES);
        writer->reserved_size = writer->file.size + 2 * ENDING_BYTES;
    }
    return error;
}

static int append_entry(struct meta_writer *writer, const struct meta_entry *entry, struct meta_slot *slot)
{
    size_t used = encode(writer->staging, entry);
    size_t size = seal(writer->staging, entry->kind, used, slot ? used + used / 4 + SLOT_SPARE_BYTES : used);
    int error = append_staged(writer, size, entry->kind == BLOCK_EXIT);
    if (!error && slot)
        *slot = (struct meta_slot){(writer->memory ? writer->memory_used : writer->file.size) - size,
                                   (uint32_t)size};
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

static int tell_loss(struct meta_writer *writer)
{
    const struct meta_entry loss = {.kind = BLOCK_LOSS, .text = writer->untold_loss};
    int error = writer->untold_loss[0] ? append_entry(writer, &loss, NULL) : 0;
    if (!error)
        writer->untold_loss[0] = '\0';
    return error;
}

int meta_write_in_slot(struct meta_writer *writer, struct meta_slot *slot, const struct meta_entry *entry)
{
    if (slot)
        *slot = (struct meta_slot){0};
    int error = tell_loss(writer);
    if (error)
        return error;
    error = append_entry(writer, entry, slot);
    if (error)
        keep_loss(writer, entry, error);
    return error;
}

int meta_write_names(struct meta_writer *writer, const struct meta_entry *entries, size_t count)
{
    int error = tell_loss(writer);
    if (error)
        return error;
    uint8_t *block = writer->staging;
    for (const struct meta_entry *entry = entries; entry < entries + count; entry++)
        block += block_seal(block, entry->kind, block + encode(block, entry));
    return append_staged(writer, (size_t)(block - writer->staging), false);
}

int meta_write(struct meta_writer *writer, const struct meta_entry *entry)
{
    return meta_write_in_slot(writer, NULL, entry);
}

bool meta_rewrite(struct meta_writer *writer, const struct meta_slot *slot, const struct meta_entry *entry)
{
    size_t used = encode(writer->staging, entry);
    /* A kill can cut a write to a file short only between pages, but one to memory anywhere. */
    if (writer->memory || used > slot->size || slot->offset % SMALLEST_PAGE + slot->size > SMALLEST_PAGE ||
        writer->untold_loss[0])
        return false;
    seal(writer->staging, entry->kind, used, slot->size);
    /* Appending nothing makes sure that the descriptor is still the file's. */
    return appender_write(&writer->file, "", 0) == 0 &&
           file_write_at(writer->file.held.fd, writer->staging, slot->size, slot->offset) == 0;
}

int meta_create(struct meta_writer *writer, const char *run, uint64_t run_id, struct meta_job job,
                uint64_t start_monotonic_ns, bool ticks_from_counter)
{
    writer->file.held.fd = -1;
    writer->memory = NULL;
    int error = layout_create_process(run, run_id, getpid(), 0, writer->directory);
    return error ? error
                 : meta_create_in(writer, (struct meta_process){.job = job,
                                                                .start_monotonic_ns = start_monotonic_ns,
                                                                .ticks_from_counter = ticks_from_counter,
                                                                .pid_namespace = proc_pid_namespace()});
}

static int create_file(struct meta_writer *writer)
{
    int error = file_path(writer->file.path, "%s/" LAYOUT_META, writer->directory);
    return error ? error : appender_create(&writer->file);
}

int meta_move_to_file(struct meta_writer *writer)
{
    int error = writer->file.held.inode ? 0 : create_file(writer);
    error = error ? error : appender_write(&writer->file, writer->memory, writer->memory_used);
    if (!error)
        writer->memory = NULL;
    return error;
}

int meta_create_in(struct meta_writer *writer, struct meta_process process)
{
    writer->file.held.fd = -1;
    int error = writer->memory ? 0 : create_file(writer);
    if (error)
        return error;
    writer->reserved_size = 0;
    writer->untold_loss[0] = '\0';
    writer->start_ns = process.start_monotonic_ns;

    struct utsname system = {0};
    uname(&system);
    process.pid = (uint32_t)getpid();
    process.parent_pid = (uint32_t)getppid();
    process.start_wall_ns = clock_wall_ns() - (clock_monotonic_ns() - process.start_monotonic_ns);
    process.host = system.nodename;
    process.machine = system.machine;
    process.program = program_invocation_short_name;
    process.version = ERGON_VERSION;
    return meta_write(writer, &(struct meta_entry){.kind = BLOCK_PROCESS, .process = process});
}
