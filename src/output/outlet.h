/* One staged file that is written in bulk, through gzip if its name ends in .gz. */
#ifndef ERGON_OUTPUT_OUTLET_H
#define ERGON_OUTPUT_OUTLET_H

#include <stddef.h>

#include "base/util.h"

#define OUTLET_SIZE (1 << 20)

struct outlet {
    uint8_t *next; /* a writer moves it past what it has put there */
    uint8_t *buffer;
    int error; /* an errno; it shows one buffer late */
    const char *path;
    struct drain *drain;
};

/* Each returns NULL, or a message for free(). Closing passes on `error`, if there is one. */
char *outlet_open(struct outlet *outlet, const char *path);
char *outlet_close(struct outlet *outlet, char *error);

void outlet_flush(struct outlet *outlet);
void outlet_write(struct outlet *outlet, const void *data, size_t size);

/* Returns `next`, with room there for `size` bytes, at most OUTLET_SIZE. */
ALWAYS_INLINE uint8_t *outlet_room(struct outlet *outlet, size_t size)
{
    if (UNLIKELY((size_t)(outlet->next - outlet->buffer) + size > OUTLET_SIZE))
        outlet_flush(outlet);
    return outlet->next;
}

#endif
