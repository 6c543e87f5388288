/* Reads the meta file and the lanes of a process. */
#include "format/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "format/scanner.h"
#include "format/tail.h"

static void report_damage(const struct run_visitor *visitor, const struct run_process *process,
                          const char *path, const char *what)
{
    char *message = heap_format("%s %s", path + (process->name - process->directory), what);
    visitor->damage(visitor->context, message);
    free(message);
}

static void report_scan(const struct run_visitor *visitor, const struct run_process *process,
                        const char *path, int error, uint64_t bad_bytes)
{
    if (!error && !bad_bytes)
        return;
    char *what = error ? heap_format("cannot be read: %s", file_error_text(error))
                       : heap_format("is damaged: %" PRIu64 " bytes of it were left out", bad_bytes);
    report_damage(visitor, process, path, what);
    free(what);
}

void run_read_meta(const struct run_process *process, const struct run_visitor *visitor)
{
    char *path = heap_format("%s/" LAYOUT_META, process->directory);
    struct scanner scanner;
    scanner_open(&scanner, path);
    struct block_header header;
    uint64_t bad_bytes = 0;
    for (const uint8_t *payload; (payload = scanner_next(&scanner, &header));) {
        struct wire_reader in = {.next = payload, .end = payload + header.length};
        struct meta_entry entry;
        if (meta_decode(header.kind, &in, &entry))
            visitor->entry(visitor->context, &entry);
        else
            bad_bytes += sizeof header + header.length;
    }
    /* A torn end is a write in progress or cut short by a kill, and shows as a missing BLOCK_EXIT. */
    bool just_created = scanner.error == -ENOENT && !process->lanes.count;
    report_scan(visitor, process, path, just_created ? 0 : scanner.error, bad_bytes + scanner.skipped_bytes);
    scanner_close(&scanner);
    free(path);
}

struct lane_reading {
    const struct run_process *process;
    const struct run_visitor *visitor;
    struct spans_block *block;
    uint64_t next_sequence;
    bool damage_reported;
};

/* Returns false if the block is malformed. */
static bool visit_block(struct lane_reading *reading, const char *path, const uint8_t *payload, size_t length)
{
    if (!decode_block(payload, length, reading->block))
        return false;
    uint64_t sequence = reading->block->head.sequence;
    if (sequence < reading->next_sequence)
        return true;
    if (sequence > reading->next_sequence && !reading->damage_reported)
        report_damage(reading->visitor, reading->process, path, "follows records that are missing");
    reading->next_sequence = sequence + 1;
    reading->damage_reported = false;
    return reading->visitor->spans(reading->visitor->context, reading->block);
}

static void read_segment(struct lane_reading *reading, const char *path, bool may_be_torn)
{
    struct scanner scanner;
    scanner_open(&scanner, path);
    struct block_header header;
    uint64_t bad_bytes = 0;
    uint64_t skipped_bytes = 0;
    for (const uint8_t *payload; (payload = scanner_next(&scanner, &header));) {
        reading->damage_reported |= scanner.skipped_bytes > skipped_bytes;
        skipped_bytes = scanner.skipped_bytes;
        if (header.kind == BLOCK_SPANS && !visit_block(reading, path, payload, header.length))
            bad_bytes += sizeof header + header.length;
    }
    bad_bytes += skipped_bytes + (may_be_torn ? 0 : scanner.torn_bytes);
    report_scan(reading->visitor, reading->process, path, scanner.error, bad_bytes);
    scanner_close(&scanner);
}

static void report_lost_tail(const struct lane_reading *reading, const char *link, int error)
{
    struct stat status;
    if (error == -ENOENT && lstat(link, &status) != 0)
        return; /* the lane was closed */
    if (error == -ENOENT)
        report_damage(reading->visitor, reading->process, link,
                      "leads to a buffer that is not on this machine or is gone, so a thread's last records "
                      "are missing; 'ergon report' on the recording machine collects a buffer that is still "
                      "there");
    else if (error == -EBADMSG)
        report_damage(reading->visitor, reading->process, link, "is damaged and was left out");
    else
        report_scan(reading->visitor, reading->process, link, error, 0);
}

struct lane_status run_read_lane(const struct run *run, const struct run_process *process,
                                 const struct run_lane *lane, const struct run_visitor *visitor)
{
    struct lane_reading reading = {process, visitor, heap_zeroed(1, sizeof *reading.block), 0, false};

    /* The tail is copied first: if a live writer flushes it meanwhile, its sequence number tells. */
    char *link = heap_format(LAYOUT_BUFFER, process->directory, lane->number);
    struct tail tail;
    int error = tail_read(&tail, process->directory, link, run->marker.id);
    if (error)
        report_lost_tail(&reading, link, error);

    for (size_t i = 0; i < lane->segments.count; i++) {
        char *path = heap_format(LAYOUT_SEGMENT, process->directory, lane->number, lane->segments.items[i]);
        /* While a block is being written, the tail still has it. */
        read_segment(&reading, path, tail.copy && i + 1 == lane->segments.count);
        free(path);
    }
    /* A live writer may have started a segment since the directory was listed. */
    reading.damage_reported |= tail.writer_lives;
    if (tail.copy && tail.copy->committed &&
        !visit_block(&reading, link, tail.copy->payload, tail.copy->committed))
        report_lost_tail(&reading, link, -EBADMSG);

    struct lane_status status = {tail.writer_lives, tail.copy ? (int)tail.copy->write_error : 0};
    free(tail.copy);
    free(link);
    free(reading.block);
    return status;
}

void run_collect_tails(const char *directory)
{
    struct run run;
    free(run_open(&run, directory));
    VECTOR_EACH(process, &run.processes) {
        VECTOR_EACH(lane, &process->lanes) {
            char *link = heap_format(LAYOUT_BUFFER, process->directory, lane->number);
            struct tail tail = {0};
            if (tail_is_abandoned(link))
                tail_read(&tail, process->directory, link, run.marker.id);
            free(tail.copy);
            free(link);
        }
    }
    run_close(&run);
}
