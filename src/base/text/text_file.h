/* The lines of any text file that a user gives, as UTF-8, in bounded memory. ICU detects and converts the
 * encoding. Not for libergon. */
#ifndef ERGON_BASE_TEXT_TEXT_FILE_H
#define ERGON_BASE_TEXT_TEXT_FILE_H

#include <stdio.h>

#include "base/containers/heap.h"

#define TEXT_LINE_MAX ((size_t)16 << 20)

/* U+FFFD stands for bytes that are no character in the file's encoding. */
#define TEXT_INVALID "\xef\xbf\xbd"

struct text_file {
    /* The current line, with a terminator that is not counted. It has no line end and no byte-order mark,
     * and a no-break space has become a space. */
    VECTOR(char) line;
    uint64_t number;
    uint64_t bytes_read;
    bool has_ended;    /* with a line break, which only the last line can lack */
    const char *error; /* why reading has stopped before the end */

    FILE *stream;
    struct text_decoder *decoder;
};

/* Text that is neither UTF-8 nor UTF-16 is read in `default_encoding`, an IANA name that must outlive the
 * file. A failure sets `error`; close the file in either case. */
void text_file_open(struct text_file *file, const char *path, const char *default_encoding);

/* Moves to the next line. Returns false at the end, or having set `error`. */
bool text_file_next(struct text_file *file);

void text_file_close(struct text_file *file);

#endif
