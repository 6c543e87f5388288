/* image.h for libergon.a, which is only a part of the file that it is linked into. */
#include "probe/link/image.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>

/* From static.ld. The rest of the file is the program's, and is not ours to touch. */
#pragma GCC visibility push(hidden)
extern const char own_text[], own_text_end[], own_rodata[], own_rodata_end[];
extern const char own_data[], own_data_end[], own_bss[], own_bss_end[];
#pragma GCC visibility pop

static void touch(const char *start, const char *end)
{
    image_read_pages(start, (uintptr_t)end - (uintptr_t)start);
}

void image_touch(void)
{
    touch(own_text, own_text_end);
    touch(own_rodata, own_rodata_end);
    touch(own_data, own_data_end);
    touch(own_bss, own_bss_end);
}

void image_stay_loaded(void)
{
    bool is_program = getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff;
    Dl_info file;
    if (!is_program && dladdr(&__ehdr_start, &file) &&
        !dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror();
}
