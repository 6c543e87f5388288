#include "node/archiver/size_cap.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/archive/detail.h"
#include "format/record/batch.h"

/* So a node keeps few files, and most of its share. */
#define VOLUMES_PER_SHARE 4

/* The marker, the job's small files, and the directories themselves. */
#define OVERHEAD_BYTES (12 << 10)

/* More than an item adds to what it holds. */
#define NAME_BYTES 512

uint64_t cap_share(const struct node_settings *settings)
{
    struct run run;
    free(run_open(&run, settings->run_directory));
    uint64_t nodes = max_u64(max_u64(settings->node_count, run.hosts.count), 1);
    run_close(&run);
    return settings->max_bytes / nodes;
}

struct volume *cap_open_volume(struct summary *summary, uint64_t share_bytes, uint64_t next_bytes)
{
    size_t count = summary->volumes.count;
    uint64_t size = count ? summary->volumes.items[count - 1].size : 0;
    if (!count || size >= share_bytes / VOLUMES_PER_SHARE ||
        (size && !file_size_allowed(size + next_bytes + next_bytes / 64 + NAME_BYTES)))
        *VECTOR_PUSH(&summary->volumes) = (struct volume){.number = summary->next_volume++};
    return &summary->volumes.items[summary->volumes.count - 1];
}

static uint64_t size_of_files(const char *path)
{
    uint64_t size = 0;
    DIR *directory = opendir(path);
    if (!directory)
        return 0;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, "..") != 0 &&
            fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            size += (uint64_t)status.st_size;
    closedir(directory);
    return size;
}

bool cap_is_near(const struct node_settings *settings)
{
    char host[PATH_MAX];
    if (layout_host_path(settings->run_directory, host) != 0)
        return false;
    uint64_t size = size_of_files(host);
    DIRECTORY_EACH(entry, host, NULL)
        size += size_of_files(entry.path);
    return size > cap_share(settings) / CAP_BACKLOG_PARTS;
}

uint64_t cap_unarchived_bytes(const struct host *host)
{
    AUTO_FREE char *handed = heap_format(LAYOUT_HANDED, host->files->directory);
    uint64_t size = size_of_files(handed);
    VECTOR_EACH(process, &host->processes)
        if (process->files && !process->summary->retired)
            size += run_process_has_no_files(process->files)
                        ? BATCH_META_SIZE + process->files->lanes.items->tail.copy->committed
                        : size_of_files(process->files->directory);
    return size;
}

void cap_pack_summary(struct host *host, uint64_t share_bytes, bool at_end, byte_string *file)
{
    struct summary *summary = &host->summary;
    summary_pack(summary, file);
    /* Until the end, room is kept for what waits, and for its copy in a volume. */
    uint64_t unarchived = at_end ? cap_unarchived_bytes(host) : share_bytes / CAP_BACKLOG_PARTS * 2;
    uint64_t used = OVERHEAD_BYTES + file->count + unarchived;
    VECTOR_EACH(volume, &summary->volumes)
        used += volume->size;
    if (used <= share_bytes)
        return;
    size_t dropped = 0;
    for (; dropped < summary->volumes.count && used > share_bytes; dropped++) {
        used -= summary->volumes.items[dropped].size;
        summary->dropped_segments += summary->volumes.items[dropped].segments;
    }
    summary->volumes.count -= dropped;
    for (size_t i = 0; i < summary->volumes.count; i++)
        summary->volumes.items[i] = summary->volumes.items[i + dropped];
    if (at_end && used - OVERHEAD_BYTES / 2 > share_bytes)
        warnings_add(&summary->warnings, WARN_OVER_MAX_SIZE);
    summary_pack(summary, file);
}
