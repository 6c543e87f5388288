/* Finds again, in a host's volumes, the processes that its summary lacks. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "format/archive/volume.h"

#define IS_IN_SUMMARY UINT32_MAX

struct salvage {
    struct run_host *host;
    struct map places; /* by key: the index in the listing plus 1, or IS_IN_SUMMARY */
};

static void index_processes(struct salvage *salvage, const struct summary *summary)
{
    byte_string meta = {0};
    for (uint32_t i = 0; i < salvage->host->processes.count; i++) {
        struct run_process *process = &salvage->host->processes.items[i];
        run_read_meta(process, &meta, NULL);
        map_put(&salvage->places, summary_key(process->name, meta_start_ns(&meta)), i + 1);
    }
    free(meta.items);
    VECTOR_EACH(process, &summary->processes)
        map_put(&salvage->places, summary_key(process->name, process->start_ns), IS_IN_SUMMARY);
}

/* Returns NULL if the summary has it. */
static struct run_process *obtain_process(struct salvage *salvage, const struct volume_reader *reader)
{
    struct run_host *host = salvage->host;
    uint64_t key = summary_key(reader->process_name, reader->start_ns);
    uint32_t place = map_get(&salvage->places, key);
    if (place)
        return place == IS_IN_SUMMARY ? NULL : &host->processes.items[place - 1];
    int prefix = (int)(host->name - host->directory);
    struct run_process *process = VECTOR_PUSH(&host->processes);
    process->directory = heap_format("%.*s%s", prefix, host->directory, reader->process_name);
    process->name = process->directory + prefix;
    process->is_salvaged = true;
    process->salvaged_start_ns = reader->start_ns;
    map_put(&salvage->places, key, (uint32_t)host->processes.count);
    return process;
}

static struct run_lane *obtain_lane(struct run_process *process, uint32_t number)
{
    /* They are kept in order, and most are archived so. */
    size_t at = process->lanes.count;
    if (number < at && process->lanes.items[number].number >= number)
        at = number + 1;
    while (at && process->lanes.items[at - 1].number > number)
        at--;
    if (at && process->lanes.items[at - 1].number == number)
        return &process->lanes.items[at - 1];
    VECTOR_AT(&process->lanes, process->lanes.count)->number = number;
    struct run_lane *lane = &process->lanes.items[at];
    memmove(lane + 1, lane, (process->lanes.count - 1 - at) * sizeof *lane);
    *lane = (struct run_lane){.number = number};
    return lane;
}

static void add_segment(struct run_process *process, const struct volume_reader *reader)
{
    struct run_lane *lane = obtain_lane(process, reader->lane);
    size_t count = lane->salvaged.count;
    /* A killed archiver can leave a second copy. */
    if ((count && reader->index <= lane->salvaged.items[count - 1].index) ||
        reader->index >= LANE_WITH_TAIL - 1)
        return;
    if (!count) {
        lane->first_file = lane->first_segment;
        lane->end_file = lane->end_segment;
    }
    *VECTOR_PUSH(&lane->salvaged) =
        (struct salvaged_segment){reader->index, reader->volume.number, reader->offset};
    if (!lane->end_segment || reader->index < lane->first_segment)
        lane->first_segment = reader->index;
    lane->end_segment = (uint32_t)max_u64(lane->end_segment, reader->index + 1);
}

/* All of it is in the volumes by now, so whatever is left of its directory is not read. */
static void retire(struct run_process *process, const struct volume_reader *reader)
{
    struct codec codec = {.in = bytes_reader(&reader->item)};
    codec.in.next += reader->body_at;
    process->salvaged_meta.count = 0;
    code_bytes(&codec, &process->salvaged_meta);
    code_strings(&codec, &process->salvaged_damage);
    process->is_salvaged = true;
    process->salvaged_start_ns = reader->start_ns;
    VECTOR_EACH(lane, &process->lanes)
        lane->has_buffer = lane->is_in_batch = false;
}

static int compare_index(const void *index, const void *segment)
{
    uint32_t wanted = *(const uint32_t *)index;
    uint32_t found = ((const struct salvaged_segment *)segment)->index;
    return (wanted > found) - (wanted < found);
}

/* Finds a listed segment that a live archiver has taken away since the volumes were indexed. */
static bool find_newly_archived(const struct run_host *host, const struct run_process *process,
                                const struct run_lane *lane, struct salvaged_segment *segment)
{
    char path[PATH_MAX];
    bool found = false;
    bool may_be_there =
        !process->is_salvaged && segment->index >= lane->first_file && segment->index < lane->end_segment &&
        file_path(path, LAYOUT_SEGMENT, process->directory, lane->number, segment->index) == 0 &&
        access(path, F_OK) != 0;
    for (struct salvaged_segment from = process->indexed_to; may_be_there && !found;
         from.volume++, from.offset = 0) {
        struct volume_reader reader;
        may_be_there = volume_open(&reader, host, &(struct volume){from.volume, UINT64_MAX, 0}, from.offset);
        reader.is_listing = true;
        while (may_be_there && !found && volume_next(&reader))
            found = !reader.is_retired && reader.lane == lane->number && reader.index == segment->index &&
                    strcmp(reader.process_name, process->name) == 0;
        *segment = (struct salvaged_segment){segment->index, from.volume, reader.offset};
        volume_close(&reader, NULL);
    }
    return found;
}

static bool open_segment(struct scanner *scanner, const struct run_process *process,
                         const struct run_lane *lane, const struct lane_cursor *cursor)
{
    size_t prefix = (size_t)(process->name - process->directory);
    struct run_host host = {.directory = heap_copy(process->directory, prefix + strcspn(process->name, "/"))};
    host.name = host.directory + prefix;
    const struct salvaged_segment *indexed =
        lane->salvaged.count ? bsearch(&cursor->segment, lane->salvaged.items, lane->salvaged.count,
                                       sizeof *indexed, compare_index)
                             : NULL;
    struct salvaged_segment segment =
        indexed ? *indexed : (struct salvaged_segment){.index = cursor->segment};
    bool found = indexed || find_newly_archived(&host, process, lane, &segment);
    if (found) {
        struct volume_reader reader;
        found =
            volume_open(&reader, &host, &(struct volume){segment.volume, UINT64_MAX, 0}, segment.offset) &&
            volume_next(&reader);
        if (found)
            *scanner = volume_take_blocks(&reader, cursor->offset);
        volume_close(&reader, NULL);
    }
    free(host.directory);
    return found;
}

void salvage_host(struct run_host *host, const struct summary *summary)
{
    struct salvage salvage = {.host = host};
    struct salvaged_segment indexed_to = {.volume = summary->next_volume};
    index_processes(&salvage, summary);
    VECTOR_EACH(volume, &summary->volumes) {
        struct volume_reader reader;
        bool exists = volume_open(&reader, host, volume, 0);
        reader.is_listing = true;
        while (exists && volume_next(&reader)) {
            struct run_process *process = obtain_process(&salvage, &reader);
            if (process)
                (reader.is_retired ? retire : add_segment)(process, &reader);
        }
        volume_close(&reader, NULL);
        indexed_to = (struct salvaged_segment){.volume = volume->number, .offset = volume->size};
    }
    VECTOR_EACH(process, &host->processes) {
        process->open_archived = open_segment;
        process->indexed_to = indexed_to;
        process->lacks_oldest = summary->dropped_segments;
    }
    map_free(&salvage.places);
}
