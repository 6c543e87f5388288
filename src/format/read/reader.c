/* Reads the meta file and the lanes of a process. */
#include "format/read/reader.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/read/batch_reader.h"

/* Of one process. A disk that is nearly full can make a gap every second. */
#define GAPS_TOLD 16

#define META_TRIES 4

static const char *name_in_run(const struct run_process *process, const char *path)
{
    return path + (process->name - process->directory);
}

static void report_scan(struct string_set *damage, const struct run_process *process, const char *path,
                        int error, uint64_t bad_bytes)
{
    if (error)
        warnings_add(damage, WARN_FILE_UNREADABLE, name_in_run(process, path), scanner_error_text(error));
    else if (bad_bytes)
        warnings_add(damage, WARN_FILE_DAMAGED, name_in_run(process, path), bad_bytes);
}

bool meta_next(struct wire_reader *meta, struct meta_entry *entry, struct wire_reader *payload)
{
    enum block_kind kind = wire_get_u32(meta);
    struct wire_reader in = wire_get_part(meta);
    if (payload)
        *payload = in;
    return !meta->failed && meta_decode(kind, &in, entry);
}

uint64_t meta_start_ns(const byte_string *meta)
{
    struct wire_reader in = bytes_reader(meta);
    struct meta_entry entry;
    return meta_next(&in, &entry, NULL) && entry.kind == BLOCK_PROCESS ? entry.process.start_monotonic_ns : 0;
}

void meta_add_entry(byte_string *meta, enum block_kind kind, const uint8_t *payload, size_t length)
{
    codec_number(&(struct codec){.out = meta}, kind);
    codec_number(&(struct codec){.out = meta}, length);
    bytes_add(meta, payload, length);
}

/* Readers add up or list these kinds, and a writer never gives two that are the same. */
static bool is_repeat(struct map *seen, enum block_kind kind, const uint8_t *payload, size_t length)
{
    return (kind == BLOCK_TOTAL || kind == BLOCK_PHASE || kind == BLOCK_PAUSE || kind == BLOCK_CHANNEL ||
            kind == BLOCK_DEVICE) &&
           !map_add(seen, hash_bytes(payload, length) + kind);
}

/* Returns whether every entry was sound. */
static bool read_meta_file(struct run_process *process, byte_string *meta, struct string_set *damage)
{
    meta->count = 0;
    AUTO_FREE char *path = heap_format(process->is_one_file ? "%s" : "%s/" LAYOUT_META, process->directory);
    struct scanner scanner;
    process->vanished |= scanner_open(&scanner, path, 0) == -ENOENT && process->has_meta;
    struct block_header header;
    struct map seen = {0};
    uint64_t bad_bytes = 0;
    /* A second entry for the process starts a copy that was appended. */
    for (const uint8_t *payload; (payload = scanner_next(&scanner, &header)) &&
                                 !(header.kind == BLOCK_PROCESS && meta_start_ns(meta));) {
        struct meta_entry entry;
        if (!meta_decode(header.kind, &(struct wire_reader){payload, payload + header.length, false}, &entry))
            bad_bytes += sizeof header + header.length;
        else if (header.kind != BLOCK_SPANS && header.kind != BLOCK_READINGS &&
                 header.kind != BLOCK_STACK_SAMPLES && header.kind != BLOCK_GAP &&
                 !is_repeat(&seen, header.kind, payload, header.length))
            meta_add_entry(meta, header.kind, payload, header.length);
    }
    map_free(&seen);
    /* That may be a write in progress. */
    process->meta_is_torn = scanner.torn_bytes && !process->is_one_file;
    bool just_created = scanner.error == -ENOENT && !process->lanes.count;
    report_scan(damage, process, path, just_created ? 0 : scanner.error, bad_bytes + scanner.skipped_bytes);
    bool is_sound = !bad_bytes && !scanner.skipped_bytes && !scanner.torn_bytes && !scanner.error;
    scanner_close(&scanner);
    return is_sound;
}

/* A batch's member writes its file in one go, with all that the batch has, and adds to the file from then on.
 */
static bool batch_has_meta(struct run_process *process, byte_string *meta)
{
    if (!process->batch || run_process_has_no_files(process))
        return process->batch;
    read_meta_file(process, meta, NULL);
    bool is_ahead = meta->count < process->batch_meta.count;
    process->meta_is_torn &= !is_ahead;
    return is_ahead;
}

void run_read_meta(struct run_process *process, byte_string *meta, struct string_set *damage)
{
    if (!process->is_salvaged && !batch_has_meta(process, meta)) {
        /* A live process rewrites the entries of its phases and pauses, and a read can see half of that. */
        for (int i = 1; i < META_TRIES; i++)
            if (read_meta_file(process, meta, NULL))
                return;
        read_meta_file(process, meta, damage);
        return;
    }
    const byte_string *kept = process->is_salvaged ? &process->salvaged_meta : &process->batch_meta;
    meta->count = 0;
    bytes_add(meta, kept->items, kept->count);
    if (damage)
        string_set_add_all(damage, &process->salvaged_damage);
}

void run_take_tails(struct run_process *process, uint64_t run_id)
{
    VECTOR_EACH(lane, &process->lanes) {
        if (lane->is_in_batch) {
            if (process->was_running)
                batch_refresh_member(process, run_id);
            continue;
        }
        AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, process->directory, lane->number);
        struct stat status;
        free(lane->tail.copy);
        lane->tail = (struct tail){0};
        lane->tail_error = lane->has_buffer ? tail_read(&lane->tail, process->directory, link, run_id) : 0;
        /* The lane has been closed. */
        if (lane->tail_error == -ENOENT && lstat(link, &status) != 0)
            lane->tail_error = 0;
    }
}

struct lane_reading {
    struct run_process *process;
    const struct lane_visitor *visitor;
    struct lane_cursor *cursor;
    struct spans_block *block;
    uint64_t last_sequence;
    bool damage_reported;
    bool met_no_file; /* where the lane should have gone on */
    char *ended_path; /* of the segment that has just been read to its end */
};

static void end_file(struct lane_reading *reading, char *path)
{
    free(reading->ended_path);
    reading->ended_path = path;
}

/* `path` has the block that has shown it, if one has. */
static void report_missing_blocks(struct lane_reading *reading, const char *path)
{
    /* All that was listed may have been archived since, and then the host is read again. */
    reading->process->vanished |= !reading->damage_reported && reading->met_no_file;
    if (reading->damage_reported || (!path && !reading->ended_path))
        return;
    warnings_add(reading->visitor->damage,
                 reading->ended_path ? WARN_SEGMENT_CUT_SHORT : WARN_SEGMENT_FOLLOWS_GAP,
                 name_in_run(reading->process, reading->ended_path ? reading->ended_path : path));
}

static enum verdict visit_gap(struct lane_reading *reading, const uint8_t *payload, size_t length)
{
    struct gap gap;
    struct string_set *damage = reading->visitor->damage;
    if (length < sizeof gap)
        return VERDICT_MALFORMED;
    memcpy(&gap, payload, sizeof gap);
    reading->damage_reported = true;
    if (damage && damage->strings.count >= GAPS_TOLD)
        warnings_add(damage, WARN_MORE_WRITES_FAILED, reading->process->name);
    else
        warnings_add(damage, WARN_WRITES_FAILED, reading->process->name, (double)gap.from_ns / NS_PER_S,
                     (double)gap.until_ns / NS_PER_S, file_error_text((int)(gap.error & INT16_MAX)));
    return VERDICT_TAKEN;
}

static enum verdict visit_block(struct lane_reading *reading, const char *path, enum block_kind kind,
                                const uint8_t *payload, size_t length)
{
    const struct lane_visitor *visitor = reading->visitor;
    struct sampler_block sampled = {0};
    if (kind == BLOCK_GAP)
        return visit_gap(reading, payload, length);
    bool has_spans = kind == BLOCK_SPANS && visitor->spans;
    sampler_block_visitor *visit_sampled = lane_visitor_for(visitor, kind);
    if (!has_spans && !visit_sampled)
        return VERDICT_TAKEN;
    if (has_spans ? !decode_block(payload, length, reading->block)
                  : !telemetry_decode(payload, length, &sampled))
        return VERDICT_MALFORMED;
    uint64_t sequence = has_spans ? reading->block->head.sequence : sampled.sequence;
    if (sequence < reading->cursor->sequence)
        return VERDICT_TAKEN;
    if (sequence > reading->last_sequence)
        return VERDICT_STOP;
    if (sequence > reading->cursor->sequence)
        report_missing_blocks(reading, path);
    if (sequence && !reading->cursor->sequence && reading->process->lacks_oldest)
        reading->process->whole_from_ns =
            max_u64(reading->process->whole_from_ns,
                    has_spans ? reading->block->prologue.start.monotonic_ns : sampled.monotonic_ns);
    end_file(reading, NULL);
    reading->damage_reported = false;
    enum verdict verdict = has_spans ? visitor->spans(visitor->context, reading->block)
                                     : visit_sampled(visitor->context, &sampled);
    reading->cursor->sequence = sequence + (verdict != VERDICT_STOP);
    return verdict;
}

/* Whether the lane's last segment may end in a block that is being written, or was when its writer died. */
static bool may_end_torn(const struct lane_reading *reading, const struct run_lane *lane)
{
    const struct buffer *tail = lane->tail.copy;
    uint64_t sequence = 0;
    if (!tail || lane->tail.writer_lives)
        return lane->has_buffer || (!reading->visitor->spans && !reading->process->final_blocks);
    /* Then the tail still has it. */
    if (tail->committed < sizeof sequence)
        return false;
    memcpy(&sequence, tail->payload, sizeof sequence);
    return sequence <= reading->cursor->sequence || tail->gap.error;
}

/* Skips the blocks that the visitor ignores, as long as each is the one that the lane should have next. */
static void skip_ignored(struct lane_reading *reading, struct scanner *scanner)
{
    const struct lane_visitor *visitor = reading->visitor;
    struct lane_cursor *cursor = reading->cursor;
    struct block_header header;
    for (const uint8_t *start;
         visitor->ignores && cursor->sequence && cursor->sequence <= reading->last_sequence &&
         (start = scanner_peek(scanner, &header)) && header.kind == BLOCK_SPANS &&
         decode_block(start, SCANNER_PEEK, reading->block) &&
         reading->block->head.sequence == cursor->sequence &&
         visitor->ignores(visitor->context, reading->block) && scanner_skip(scanner, &header);) {
        cursor->sequence++;
        cursor->offset = scanner_offset(scanner);
    }
}

/* Returns -ENOENT if there is no such segment, and -EINTR if the visitor stopped. */
static int read_segment(struct lane_reading *reading, const struct run_lane *lane, const char *path)
{
    struct scanner scanner;
    bool is_salvaged = reading->process->open_archived &&
                       reading->process->open_archived(&scanner, reading->process, lane, reading->cursor);
    if (!is_salvaged && reading->process->is_salvaged)
        return -ENOENT;
    int result =
        !is_salvaged && scanner_open(&scanner, path, reading->cursor->offset) == -ENOENT ? -ENOENT : 0;
    struct block_header header;
    uint64_t bad_bytes = 0;
    uint64_t skipped_bytes = 0;
    for (const uint8_t *payload; !result && (payload = scanner_next(&scanner, &header));) {
        reading->damage_reported |= scanner.skipped_bytes > skipped_bytes;
        skipped_bytes = scanner.skipped_bytes;
        enum verdict verdict = visit_block(reading, path, header.kind, payload, header.length);
        bad_bytes += verdict == VERDICT_MALFORMED ? sizeof header + header.length : 0;
        if (verdict == VERDICT_STOP) {
            result = -EINTR;
            break;
        }
        reading->cursor->offset = scanner_offset(&scanner);
        if (!is_salvaged)
            skip_ignored(reading, &scanner);
    }
    bool is_last = reading->cursor->segment + 1 >= lane->end_segment;
    uint64_t torn_bytes = is_last && may_end_torn(reading, lane) ? 0 : scanner.torn_bytes;
    bad_bytes += skipped_bytes + torn_bytes;
    reading->damage_reported |= torn_bytes && !is_salvaged;
    if (result != -ENOENT && !is_salvaged)
        report_scan(reading->visitor->damage, reading->process, path, scanner.error, bad_bytes);
    scanner_close(&scanner);
    return result;
}

static void report_lost_buffer(struct string_set *damage, const char *name, int error)
{
    if (error == -ENOENT)
        warnings_add(damage, WARN_BUFFER_GONE, name);
    else if (error == -EBADMSG)
        warnings_add(damage, WARN_BUFFER_DAMAGED, name);
    else
        warnings_add(damage, WARN_FILE_UNREADABLE, name, scanner_error_text(error));
}

void run_check_batches(const struct run_host *host, bool is_live_elsewhere, struct string_set *damage)
{
    VECTOR_EACH(batch, &host->batches) {
        AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, batch->directory, 0);
        if (!batch->error || (is_live_elsewhere && (batch->error == -ENOENT || batch->error == -ENODATA)))
            continue;
        if (batch->error == -ENODATA)
            warnings_add(damage, WARN_SEGMENT_MISSING, link + (host->name - host->directory));
        else
            report_lost_buffer(damage, link + (host->name - host->directory), batch->error);
    }
}

static void read_tail(struct lane_reading *reading, const struct run_lane *lane)
{
    const struct buffer *tail = lane->tail.copy;
    AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, reading->process->directory, lane->number);
    int error = lane->tail_error;
    if (tail && tail->gap.error)
        visit_gap(reading, (const uint8_t *)&tail->gap, sizeof tail->gap);
    struct wire_reader block;
    enum verdict verdict = VERDICT_TAKEN;
    for (size_t offset = 0; verdict != VERDICT_STOP && tail_next_block(tail, &offset, &block);) {
        verdict = visit_block(reading, link, BLOCK_SPANS, block.next, (size_t)(block.end - block.next));
        error = verdict == VERDICT_MALFORMED ? -EBADMSG : error;
    }
    if (error)
        report_lost_buffer(reading->visitor->damage, name_in_run(reading->process, link), error);
}

/* For a lane with salvaged segments: the first index after a missing one that may have a segment. */
static uint32_t next_salvaged(const struct run_lane *lane, uint32_t missing)
{
    uint32_t next = missing < lane->first_file ? lane->first_file
                    : missing < lane->end_file ? run_next_segment(lane, missing)
                                               : lane->end_segment;
    VECTOR_EACH(segment, &lane->salvaged)
        next = segment->index > missing && segment->index < next ? segment->index : next;
    return next;
}

/* Returns the index at which the lane goes on. */
static uint32_t pass_missing(struct lane_reading *reading, const struct run_lane *lane, uint32_t index,
                             const char *path)
{
    if (lane->salvaged.count)
        return next_salvaged(lane, index);
    /* It may have been archived since it was listed, and then the host is read again. */
    reading->process->vanished = true;
    uint32_t next = run_next_segment(lane, index);
    if (!lane->holes.count)
        return next;
    const char *name = name_in_run(reading->process, path);
    if (next > index + 1)
        warnings_add(reading->visitor->damage, WARN_SEGMENT_RANGE_MISSING, name, next - index - 1);
    else
        warnings_add(reading->visitor->damage, WARN_SEGMENT_MISSING, name);
    reading->damage_reported = true;
    return next;
}

/* A live writer may have started more since the directory was listed. Ask before reading the segment: one
 * that has no successor can still grow, or be archived with its successor, after its end was read. */
static bool has_successor(const struct run_process *process, const struct run_lane *lane, uint32_t index)
{
    char path[PATH_MAX];
    return index + 1 < lane->end_segment ||
           (!process->is_one_file &&
            file_path(path, LAYOUT_SEGMENT, process->directory, lane->number, index + 1) == 0 &&
            access(path, F_OK) == 0);
}

/* Returns false if the visitor stopped. The cursor stays in the last segment, which may grow. */
static bool read_segments(struct lane_reading *reading, const struct run_lane *lane, uint32_t end_segment)
{
    struct run_process *process = reading->process;
    struct lane_cursor *cursor = reading->cursor;
    for (uint32_t index = (uint32_t)max_u64(cursor->segment, lane->first_segment); index < end_segment;) {
        char *path = heap_format(process->is_one_file ? "%s" : LAYOUT_SEGMENT, process->directory,
                                 lane->number, index);
        struct lane_cursor before = *cursor;
        if (index != cursor->segment)
            *cursor = (struct lane_cursor){.segment = index, .sequence = cursor->sequence};
        bool is_last = !has_successor(process, lane, index);
        int result = read_segment(reading, lane, path);
        bool is_missing = result == -ENOENT && (!is_last || index < lane->end_segment);
        reading->met_no_file |= result == -ENOENT;
        if (result == -ENOENT)
            *cursor = before;
        index = is_missing ? pass_missing(reading, lane, index, path) : index + 1;
        if (result)
            free(path);
        else
            end_file(reading, path);
        if (result == -EINTR || is_last)
            return result != -EINTR;
    }
    return true;
}

uint64_t run_last_sequence(const struct run_lane *lane)
{
    uint64_t sequence = UINT64_MAX;
    struct wire_reader block;
    for (size_t offset = 0; lane->tail.writer_lives && tail_next_block(lane->tail.copy, &offset, &block);)
        if (block.next + sizeof sequence <= block.end)
            memcpy(&sequence, block.next, sizeof sequence);
    return sequence;
}

void run_read_lane(struct run_process *process, const struct run_lane *lane, struct lane_cursor *cursor,
                   uint32_t end_segment, const struct lane_visitor *visitor)
{
    struct lane_reading reading = {.process = process,
                                   .visitor = visitor,
                                   .cursor = cursor,
                                   .block = heap_checked(malloc(sizeof *reading.block)),
                                   .last_sequence = run_last_sequence(lane),
                                   .damage_reported = process->is_one_file || process->lacks_oldest};
    bool went_on = (run_process_has_no_files(process) && !lane->end_segment) ||
                   read_segments(&reading, lane, end_segment);
    if (went_on && end_segment != LANE_WITH_TAIL)
        *cursor = (struct lane_cursor){.segment = end_segment, .sequence = cursor->sequence};
    if (went_on && end_segment == LANE_WITH_TAIL) {
        read_tail(&reading, lane);
        if (!visitor->spans && cursor->sequence < process->final_blocks && !process->is_one_file)
            report_missing_blocks(&reading, NULL);
    }
    free(reading.ended_path);
    free(reading.block);
}

void run_collect_tails(const char *directory)
{
    struct run_marker marker;
    char host[PATH_MAX];
    if (layout_read_marker(directory, &marker) != 0 || layout_host_path(directory, host) != 0)
        return;
    DIRECTORY_EACH(owner, host, NULL) {
        if (!isdigit((unsigned char)owner.name[0]) && !text_starts_with(owner.name, LAYOUT_BATCH_PREFIX))
            continue;
        DIRECTORY_EACH(file, owner.path, NULL) {
            struct tail tail = {0};
            if (fnmatch("[0-9]*.buf", file.name, 0) == 0 && tail_is_abandoned(file.path))
                tail_read(&tail, owner.path, file.path, marker.id);
            free(tail.copy);
        }
    }
}
