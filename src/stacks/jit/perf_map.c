/* Each line is START SIZE NAME, with the numbers in hexadecimal. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "stacks/jit/code_file.h"

#define PIECE_BYTES (64 << 10)

static void add_line(struct code_file *file, const char *line, uint64_t offset)
{
    char *size = NULL;
    char *name = NULL;
    uint64_t start = strtoull(line, &size, 16);
    uint64_t end = start + strtoull(size, &name, 16);
    size_t gap = strspn(name, " \t");
    if (size != line && gap && name[gap])
        code_map_add(&file->map,
                     &(struct code_range){start, end, .name_at = offset + (uint64_t)(name + gap - line)});
}

void perf_map_read(struct code_file *file)
{
    AUTO_FREE char *piece = file->read < file->size ? heap_zeroed(PIECE_BYTES + 1, 1) : NULL;
    while (piece && file->read < file->size) {
        ssize_t got = pread(file->fd, piece, PIECE_BYTES, (off_t)file->read);
        char *line = piece;
        for (char *end; got > 0 && (end = memchr(line, '\n', (size_t)(piece + got - line))); line = end + 1) {
            *end = '\0';
            add_line(file, line, file->read + (uint64_t)(line - piece));
        }
        /* No runtime writes so long a line. */
        if (line == piece && got == PIECE_BYTES)
            file->read = file->size;
        if (line == piece)
            return;
        file->read += (uint64_t)(line - piece);
    }
}
