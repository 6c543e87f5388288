/* The lines of a text file of any size, as UTF-8, whatever its encoding and line ends. */
#ifndef ERGON_IMPORT_TABLES_LINES_H
#define ERGON_IMPORT_TABLES_LINES_H

#include <iconv.h>

#include "base/containers/heap.h"

#define LINE_MIB_MAX 8

struct lines {
    VECTOR(char) text; /* the current line, with a terminator that is not counted */
    uint64_t number;
    bool has_ended;    /* with a line break, which only the last can lack */
    const char *error; /* why it has stopped before the end */

    int fd;
    enum {
        LINES_UNKNOWN,
        LINES_8_BIT,
        LINES_UTF16
    } encoding;
    bool has_converter;
    iconv_t converter; /* from UTF-16, or from Windows-1252 */
    bool after_return;
    VECTOR(char) raw; /* UTF-16 that is not yet converted */
    VECTOR(char) chunk;
    size_t position;
};

void lines_open(struct lines *lines, const char *path);

/* Returns false at the end, or having set `error`. */
bool lines_next(struct lines *lines);

void lines_close(struct lines *lines);

#endif
