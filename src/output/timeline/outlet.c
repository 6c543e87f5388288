#include "output/timeline/outlet.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/heap.h"
#include "output/staged.h"

/* The largest window, and a gzip header. */
#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8

static char *describe(const char *path, int error)
{
    return heap_format("cannot write %s: %s", path, file_error_text(error));
}

char *outlet_open(struct outlet *outlet, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash && !slash[1])
        return describe(path, EISDIR);
    char *directory = slash ? heap_copy(path, (size_t)(slash - path)) : heap_format(".");
    *outlet = (struct outlet){.path = path, .stream = staged_open(directory)};
    int error = errno;
    free(directory);
    if (!outlet->stream)
        return describe(path, error);
    staged_name(outlet->stream, path);
    setvbuf(outlet->stream, NULL, _IONBF, 0);
    outlet->next = outlet->buffer = heap_zeroed(OUTLET_SIZE, 1);
    const char *dot = strrchr(path, '.');
    if (!dot || strcmp(dot, ".gz") != 0)
        return NULL;
    outlet->zip = heap_zeroed(1, sizeof *outlet->zip);
    if (deflateInit2(outlet->zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        outlet->error = ENOMEM;
    return NULL;
}

static void put(struct outlet *outlet, const uint8_t *data, size_t size)
{
    errno = 0;
    if (!outlet->error && fwrite(data, 1, size, outlet->stream) != size)
        outlet->error = errno ? errno : EIO;
}

static void drain(struct outlet *outlet, int ending)
{
    size_t size = (size_t)(outlet->next - outlet->buffer);
    outlet->next = outlet->buffer;
    if (!outlet->zip || outlet->error) {
        put(outlet, outlet->buffer, size);
        return;
    }
    uint8_t packed[64 << 10];
    outlet->zip->next_in = outlet->buffer;
    outlet->zip->avail_in = (uInt)size;
    do {
        outlet->zip->next_out = packed;
        outlet->zip->avail_out = sizeof packed;
        deflate(outlet->zip, ending);
        put(outlet, packed, sizeof packed - outlet->zip->avail_out);
    } while (!outlet->zip->avail_out);
}

void outlet_flush(struct outlet *outlet)
{
    drain(outlet, Z_NO_FLUSH);
}

void outlet_write(struct outlet *outlet, const void *data, size_t size)
{
    for (const uint8_t *rest = data; size;) {
        size_t part = min_u64(size, OUTLET_SIZE);
        memcpy(outlet_room(outlet, part), rest, part);
        outlet->next += part;
        rest += part;
        size -= part;
    }
}

char *outlet_close(struct outlet *outlet, char *error)
{
    drain(outlet, Z_FINISH);
    if (outlet->zip)
        deflateEnd(outlet->zip);
    free(outlet->zip);
    free(outlet->buffer);
    return error || !outlet->error ? error : describe(outlet->path, outlet->error);
}
