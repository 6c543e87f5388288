/* image.h for libergon.so, where the whole file is ergon's. */
#include "probe/link/image.h"

__attribute__((no_sanitize("undefined"))) void image_touch(void)
{
    const char *image = (const char *)&__ehdr_start;
    const ElfW(Phdr) *segments = (const void *)(image + __ehdr_start.e_phoff);
    for (int i = 0; i < __ehdr_start.e_phnum; i++) {
        if (segments[i].p_type != PT_LOAD || segments[i].p_filesz == 0)
            continue;
        if (segments[i].p_offset == 0)
            image -= segments[i].p_vaddr;
        image_read_pages(image + segments[i].p_vaddr, segments[i].p_memsz);
    }
}

void image_stay_loaded(void)
{
    /* It is linked with -z nodelete. */
}
