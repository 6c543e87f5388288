/* Small string functions, and making users' text safe to print. None allocates. */
#ifndef ERGON_BASE_TEXT_H
#define ERGON_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/util.h"

enum text_medium {
    TEXT_TERMINAL, /* escapes invalid UTF-8 and every control character */
    TEXT_CELL,     /* as for a terminal, but keeps tabs and line breaks */
    TEXT_UTF8,     /* escapes invalid UTF-8 only */
};

/* The most bytes that text_escape() writes for one byte of input. */
#define TEXT_ESCAPE_GROWTH 4

/* Decodes the character at `text`. Returns its length in bytes, or 0 if it is not valid UTF-8. */
size_t text_decode(const char *text, uint32_t *code_point);

/* Writes a character in 1 to 4 bytes of UTF-8, and returns how many. What is no character becomes U+FFFD. */
size_t text_encode(char *out, uint32_t code_point);

/* Copies `text`, writing each byte that `medium` cannot take as \xNN. Stops at a character boundary when
 * `out` is full, always terminates it, and returns the length written. */
size_t text_escape(char *out, size_t size, const char *text, enum text_medium medium);

/* How many bytes at its start are printable ASCII, up to `most`. */
size_t text_printable_length(const char *text, size_t most);

/* Whether it is printable ASCII with no quote and no `special`, and so needs no escape. */
bool text_is_plain(const char *text, char special);

/* Copies as much of `text` as fits and terminates it. Returns whether all of it did. */
bool text_copy(char *out, size_t size, const char *text);

/* Appends as much as fits, after `separator` unless `out` is empty. Returns whether all of it did. */
bool text_append(char *out, size_t size, const char *separator, const char *format, ...) PRINTF_LIKE(4);

/* Writes a message into `error`, and returns false. */
bool text_fail(char *error, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* Removes the white space around `text`, in place. */
char *text_trim(char *text);

bool text_starts_with(const char *text, const char *prefix);

/* `words` ends with NULL. */
bool text_is_among(const char *text, const char *const *words);

/* Parses a whole string as an unsigned number: decimal, or hexadecimal after 0x. */
bool text_to_u64(const char *text, uint64_t *value);

#define TEXT_UUID_SIZE 37

/* Kernels find their GPU's energy by this text, so backends and sensors must spell it alike. */
void text_from_uuid(char out[TEXT_UUID_SIZE], const uint8_t bytes[16]);

#endif
