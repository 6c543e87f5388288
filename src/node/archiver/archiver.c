/* Decides when the archiver takes a step. */
#include "node/archiver/archiver.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "node/archiver/on_segment.h"
#include "node/archiver/step.h"

/* While nothing changes, it looks less and less often, to spare a parallel filesystem. */
#define SHORTEST_WAIT_NS (250 * NS_PER_MS)
#define LONGEST_WAIT_NS (4 * NS_PER_S)

/* After a step that mostly wrote the summary, or that found no core free, it rests this many times as long.
 */
#define REST_FACTOR 50
#define LONGEST_REST_NS (20 * NS_PER_S)
#define LONGEST_YIELD_NS NS_PER_S /* segments are piling up meanwhile */

struct archiver {
    struct archive archive;
    pthread_t thread;
    sem_t stop;
    int run_fd;
    char run[PATH_MAX]; /* its name now */
};

static void list_files(struct archiver *archiver)
{
    struct run_host *files = &archiver->archive.files;
    if (file_follow(archiver->run_fd, archiver->run)) {
        free(files->directory);
        *files = run_own_host(archiver->run);
    }
    free(run_list_processes(files));
}

/* It changes when a writer dies, too. */
static uint64_t listing_signature(const struct run_host *host)
{
    uint64_t signature = run_listing_signature(host);
    VECTOR_EACH(process, &host->processes) {
        VECTOR_EACH(lane, &process->lanes) {
            AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, process->directory, lane->number);
            bool is_written =
                lane->is_in_batch ? lane->tail.writer_lives : lane->has_buffer && tail_is_written(link);
            signature = hash_u64(signature ^ is_written);
        }
    }
    VECTOR_EACH(batch, &host->batches)
        signature = hash_u64(signature ^ batch->is_closed);
    return signature;
}

/* Returns false if it is to stop. */
static bool rest(struct archiver *archiver, uint64_t length_ns)
{
    struct timespec until = clock_timespec(clock_wall_ns() + length_ns);
    sem_timedwait(&archiver->stop, &until);
    return !atomic_load(&archiver->archive.hurry);
}

static void *work(void *context)
{
    struct archiver *archiver = context;
    struct archive *archive = &archiver->archive;
    uint64_t seen = 0;
    int result = STEP_DONE;
    for (uint64_t wait_ns = SHORTEST_WAIT_NS; rest(archiver, result == STEP_MORE ? 0 : wait_ns);) {
        list_files(archiver);
        uint64_t signature = listing_signature(&archive->files);
        bool changed = signature != seen;
        seen = signature;
        uint64_t start_ns = clock_thread_cpu_ns();
        if (changed || result != STEP_DONE)
            result = archive_step(archive, false);
        summary_touch(archive->files.directory);
        wait_ns = changed && result >= 0 ? SHORTEST_WAIT_NS : min_u64(2 * wait_ns, LONGEST_WAIT_NS);
        uint64_t rest_ns = min_u64(REST_FACTOR * (clock_thread_cpu_ns() - start_ns),
                                   result == STEP_YIELDS ? LONGEST_YIELD_NS : LONGEST_REST_NS);
        if (!archive->archived_much || result == STEP_YIELDS)
            wait_ns = max_u64(result == STEP_YIELDS ? SHORTEST_WAIT_NS : wait_ns, rest_ns);
    }
    return NULL;
}

struct archiver *archiver_start(const struct node_settings *settings)
{
    struct archiver *archiver = heap_zeroed(1, sizeof *archiver);
    struct archive *archive = &archiver->archive;
    text_copy(archiver->run, sizeof archiver->run, settings->run_directory);
    archiver->run_fd = file_open(archiver->run, O_PATH | O_DIRECTORY, 0);
    archive->settings = *settings;
    archive->settings.run_directory = archiver->run;
    archive->files = run_own_host(settings->run_directory);
    archive->host = (struct host){.files = &archive->files, .run_id = settings->run_id};
    archive->advanced_ns = clock_monotonic_ns();
    sem_init(&archiver->stop, 0, 0);
    if (pthread_create(&archiver->thread, NULL, work, archiver) == 0)
        return archiver;
    free(archive->files.directory);
    file_close(archiver->run_fd);
    free(archiver);
    return NULL;
}

int archiver_record(const char *run, uint64_t run_id, enum block_kind kind, const char *text)
{
    AUTO_FREE struct meta_writer *meta = heap_zeroed(1, sizeof *meta);
    int error =
        meta_create(meta, run, run_id, (struct meta_job){.role = ROLE_ARCHIVER}, clock_monotonic_ns(), false);
    if (!error) {
        error = meta_write(meta, &(struct meta_entry){.kind = kind, .text = text});
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_EXIT});
    } else if (meta->file.path[0] && kind != BLOCK_LOSS) {
        /* Nothing is lost, and an empty directory would say otherwise. */
        unlink(meta->file.path);
        rmdir(meta->directory);
    }
    appender_close(&meta->file);
    return error;
}

/* The summary could not be written, so this goes in a process directory, if that can be. */
static void record_failure(const struct node_settings *settings, int error)
{
    AUTO_FREE char *text =
        warning_new(WARN_NOT_ARCHIVED, error == -EBADMSG ? "its summary is damaged" : file_error_text(error));
    archiver_record(settings->run_directory, settings->run_id, BLOCK_WARNING, text);
}

void archiver_stop(struct archiver *archiver)
{
    struct archive *archive = &archiver->archive;
    atomic_store(&archive->hurry, true);
    sem_post(&archiver->stop);
    pthread_join(archiver->thread, NULL);

    int result = STEP_MORE;
    while (result == STEP_MORE) {
        list_files(archiver);
        result = archive_step(archive, true);
    }
    if (result < 0)
        record_failure(&archive->settings, result);
    on_segment_tidy(archive);
    host_free(&archive->host);
    string_set_free(&archive->warnings);
    free(archive->files.directory);
    file_close(archiver->run_fd);
    sem_destroy(&archiver->stop);
    free(archiver);
}
