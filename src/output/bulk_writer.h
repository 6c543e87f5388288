/* One staged file that is written in bulk, through gzip if its name ends in .gz. */
#ifndef ERGON_OUTPUT_BULK_WRITER_H
#define ERGON_OUTPUT_BULK_WRITER_H

#include <stddef.h>

#include "base/util.h"

#define BULK_SIZE (1 << 20)

struct bulk_writer {
    uint8_t *next; /* a writer moves it past what it has put there */
    uint8_t *buffer;
    int error; /* an errno; it shows one buffer late */
    const char *path;
    struct drain *drain;
};

/* Each returns NULL, or a message for free(). Closing passes on `error`, if there is one. */
char *bulk_open(struct bulk_writer *writer, const char *path);
char *bulk_close(struct bulk_writer *writer, char *error);

void bulk_flush(struct bulk_writer *writer);
void bulk_write(struct bulk_writer *writer, const void *data, size_t size);

/* Returns `next`, with room there for `size` bytes, at most BULK_SIZE. */
ALWAYS_INLINE uint8_t *bulk_room(struct bulk_writer *writer, size_t size)
{
    if (UNLIKELY((size_t)(writer->next - writer->buffer) + size > BULK_SIZE))
        bulk_flush(writer);
    return writer->next;
}

#endif
