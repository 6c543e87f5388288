/* Names addresses as the sampler does. A line of input is a file's absolute path and addresses in hex. For
 * each address it prints a line of tab-separated pairs, innermost first: FUNCTION or +OFFSET, and FILE:LINE.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stacks/binaries/address_space.h"
#include "stacks/symbols/module.h"

static void print_frames(struct module *module, uint64_t address)
{
    struct stack_frame frames[INLINE_DEPTH_MAX];
    size_t count = module_frames(module, address, frames);
    for (const struct stack_frame *frame = frames; frame < frames + count; frame++) {
        AUTO_FREE char *name = frame->function ? heap_escape(frame->function, TEXT_TERMINAL)
                                               : heap_format("+%" PRIx64, frame->offset);
        AUTO_FREE char *file = heap_escape(frame->file ? frame->file : "", TEXT_TERMINAL);
        printf("%s\t%s:%u%c", name, file, frame->line, frame + 1 < frames + count ? '\t' : '\n');
    }
}

int main(void)
{
    struct binaries *binaries = binaries_new();
    struct target *target = target_new(getpid(), -1);
    struct address_space *space = address_space_new(binaries, target, NULL);
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        struct stat status;
        const char *path = strtok(line, " \n");
        if (stat(path, &status))
            return 1;
        address_space_map(space,
                          &(struct mapping_event){4096, 8192, 0, status.st_dev, status.st_ino, .path = path});
        struct module module = {.binary = address_space_find(space, 4096)->binary};
        for (const char *word; (word = strtok(NULL, " \n"));) {
            if (!strcmp(word, "lines"))
                module_add_lines(&module);
            else
                print_frames(&module, strtoull(word, NULL, 16));
        }
        module_close(&module);
    }
    address_space_free(space);
    target_free(target);
    binaries_free(binaries);
    return 0;
}
