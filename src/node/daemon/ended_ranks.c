#include "node/daemon/ended_ranks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "format/record/layout.h"
#include "format/record/rendezvous.h"

static int open_list(char path[PATH_MAX], const char *host, int flags)
{
    int error = file_path(path, LAYOUT_ENDED_RANKS, host, (unsigned)geteuid());
    return error ? error : file_open(path, flags | O_NOFOLLOW, FILE_PRIVATE);
}

void ended_ranks_add(const char *host, uint32_t rank)
{
    char path[PATH_MAX];
    int fd = open_list(path, host, O_WRONLY | O_CREAT | O_APPEND);
    /* A rank that is lost here costs only the summary. */
    (void)!write(fd, &rank, sizeof rank);
    file_close(fd);
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

enum node_message_kind ended_ranks_count_ended(const struct node_settings *settings, uint32_t *ranks,
                                               size_t count)
{
    if (!settings->shares_run)
        return NODE_JOB_FINISHED;
    /* Nobody can tell who is last in a job of unknown size, so rank 0's node stands in. */
    if (!settings->job_size)
        return count && ranks[0] == 0 ? NODE_JOB_FINISHED : NODE_FINISHED;
    if (!rendezvous_count_ended(settings->run_directory, ranks, count, settings->job_size))
        return NODE_FINISHED;
    return rendezvous_close(settings->run_directory) ? NODE_JOB_FINISHED : NODE_JOB_UNUSED;
}

enum node_message_kind ended_ranks_report(const char *host, const struct node_settings *settings)
{
    char path[PATH_MAX];
    VECTOR(uint32_t) ranks = {0};
    int fd = open_list(path, host, O_RDONLY);
    for (uint32_t rank; fd >= 0 && file_read(fd, &rank, sizeof rank) == sizeof rank;)
        if (!settings->job_size || rank < settings->job_size)
            *VECTOR_PUSH(&ranks) = rank;
    file_close(fd);
    /* First, since a rank that was counted twice would end the job early. */
    if (fd >= 0)
        unlink(path);
    if (ranks.count)
        qsort(ranks.items, ranks.count, sizeof *ranks.items, ascending);
    size_t count = 0;
    VECTOR_EACH(rank, &ranks)
        if (!count || *rank != ranks.items[count - 1])
            ranks.items[count++] = *rank;
    enum node_message_kind news = ended_ranks_count_ended(settings, ranks.items, count);
    free(ranks.items);
    return news;
}
