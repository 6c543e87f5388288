#include "output/bulk_writer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "output/staged_files.h"

/* The largest window, and a gzip header. */
#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8

/* Writing costs about as much as encoding, so a thread writes one buffer while the other is filled. */
struct drain {
    FILE *stream;
    bool zips;
    z_stream zip;
    bool has_thread;
    pthread_t thread;
    sem_t filled;
    sem_t emptied;

    /* These are the thread's from `filled` to `emptied`. */
    uint8_t *buffer;
    size_t size;
    bool is_last;
    int error;
};

static void put(struct drain *drain, const uint8_t *data, size_t size)
{
    errno = 0;
    if (!drain->error && fwrite(data, 1, size, drain->stream) != size)
        drain->error = errno ? errno : EIO;
}

static void empty(struct drain *drain)
{
    if (!drain->zips || drain->error) {
        put(drain, drain->buffer, drain->size);
        return;
    }
    uint8_t packed[32 << 10];
    drain->zip.next_in = drain->buffer;
    drain->zip.avail_in = (uInt)drain->size;
    do {
        drain->zip.next_out = packed;
        drain->zip.avail_out = sizeof packed;
        deflate(&drain->zip, drain->is_last ? Z_FINISH : Z_NO_FLUSH);
        put(drain, packed, sizeof packed - drain->zip.avail_out);
    } while (!drain->zip.avail_out);
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *keep_emptying(void *context)
{
    struct drain *drain = context;
    for (bool is_last = false; !is_last; sem_post(&drain->emptied)) {
        await(&drain->filled);
        empty(drain);
        is_last = drain->is_last;
    }
    return NULL;
}

static struct drain *start_drain(FILE *stream, bool zips)
{
    struct drain *drain = heap_zeroed(1, sizeof *drain);
    *drain = (struct drain){.stream = stream, .zips = zips, .buffer = heap_zeroed(BULK_SIZE, 1)};
    setvbuf(stream, NULL, _IONBF, 0);
    if (zips && deflateInit2(&drain->zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                             Z_DEFAULT_STRATEGY) != Z_OK)
        drain->error = ENOMEM;
    sem_init(&drain->filled, 0, 0);
    sem_init(&drain->emptied, 0, 1);
    /* Not background_thread_start(): a closed pipe is to end the command by SIGPIPE, with no message. */
    drain->has_thread = pthread_create(&drain->thread, NULL, keep_emptying, drain) == 0;
    return drain;
}

char *bulk_open(struct bulk_writer *writer, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash && !slash[1])
        return staged_error(path, EISDIR);
    FILE *stream = staged_open_as(path);
    if (!stream)
        return staged_error(path, errno);
    const char *dot = strrchr(path, '.');
    *writer =
        (struct bulk_writer){.path = path, .drain = start_drain(stream, dot && strcmp(dot, ".gz") == 0)};
    writer->next = writer->buffer = heap_zeroed(BULK_SIZE, 1);
    return NULL;
}

static void hand_over(struct bulk_writer *writer, bool is_last)
{
    struct drain *drain = writer->drain;
    if (drain->has_thread)
        await(&drain->emptied);
    uint8_t *spare = drain->buffer;
    drain->buffer = writer->buffer;
    drain->size = (size_t)(writer->next - writer->buffer);
    drain->is_last = is_last;
    writer->next = writer->buffer = spare;
    writer->error = drain->error;
    if (drain->has_thread)
        sem_post(&drain->filled);
    else
        empty(drain);
}

void bulk_flush(struct bulk_writer *writer)
{
    hand_over(writer, false);
}

void bulk_write(struct bulk_writer *writer, const void *data, size_t size)
{
    for (const uint8_t *rest = data; size;) {
        size_t part = min_u64(size, BULK_SIZE);
        memcpy(bulk_room(writer, part), rest, part);
        writer->next += part;
        rest += part;
        size -= part;
    }
}

char *bulk_close(struct bulk_writer *writer, char *error)
{
    struct drain *drain = writer->drain;
    hand_over(writer, true);
    if (drain->has_thread)
        pthread_join(drain->thread, NULL);
    if (drain->zips)
        deflateEnd(&drain->zip);
    error = error ? error : staged_error(writer->path, drain->error);
    sem_destroy(&drain->filled);
    sem_destroy(&drain->emptied);
    free(drain->buffer);
    free(drain);
    free(writer->buffer);
    return error;
}
