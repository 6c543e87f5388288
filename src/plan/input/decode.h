/* From an input file's bytes to clean text, so that its parsers need not know of encodings and line ends. */
#ifndef ERGON_PLAN_INPUT_DECODE_H
#define ERGON_PLAN_INPUT_DECODE_H

#include "plan/input/document.h"

/* U+FFFD stands for bytes that are no character. They are harmless in a comment, and refused in a value. */
#define DECODE_INVALID "\xef\xbf\xbd"

/* U+FDD0, which Unicode sets aside for a program's own use. Decoded text never holds it. */
#define DECODE_RESERVED "\xef\xb7\x90"

/* Returns, for free(), valid UTF-8 whose only control characters are tabs and line feeds; or NULL, having
 * said why. */
char *decode_file(const struct document *document);

#endif
