/* libergon's own code and data in memory. The shared library and the static one each have a file for this. */
#ifndef ERGON_PROBE_LINK_IMAGE_H
#define ERGON_PROBE_LINK_IMAGE_H

#include <link.h>

/* Of the file that libergon was linked into. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* Otherwise the first use of each page of libergon would be a fault in one of the user's spans. */
void image_touch(void);

/* Keeps dlclose() from unloading it. */
void image_stay_loaded(void);

__attribute__((no_sanitize("address", "undefined", "thread"))) static inline void
image_read_pages(const volatile char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 4096)
        (void)bytes[offset];
    if (size)
        (void)bytes[size - 1];
}

#endif
