#include "import/tables/lines.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

#define CHUNK_SIZE (64 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define END_OF_FILE_MARK "\x1a"

/* The most UTF-8 that a byte in either of the other encodings comes to. */
#define GROWTH 3

void lines_open(struct lines *lines, const char *path)
{
    *lines = (struct lines){.fd = file_open(path, O_RDONLY | O_NONBLOCK, 0)};
    lines->error = lines->fd < 0 ? file_error_text(lines->fd) : NULL;
    VECTOR_RESERVE(&lines->raw, CHUNK_SIZE);
    VECTOR_RESERVE(&lines->chunk, GROWTH * CHUNK_SIZE + 1);
}

static bool open_converter(struct lines *lines, const char *from)
{
    if (!lines->has_converter)
        lines->converter = iconv_open("UTF-8", from);
    lines->has_converter = lines->converter != (iconv_t)-1;
    if (!lines->has_converter)
        lines->error = "this is not UTF-8, and the C library cannot convert it; save the file as UTF-8";
    return lines->has_converter;
}

/* A header begins with an ASCII character, so without a mark the zero half of it tells the order. */
static void detect_encoding(struct lines *lines)
{
    const char *start = lines->raw.items;
    bool little = lines->raw.count >= 2 && (!start[1] || memcmp(start, "\xff\xfe", 2) == 0);
    bool big = lines->raw.count >= 2 && (!start[0] || memcmp(start, "\xfe\xff", 2) == 0);
    lines->encoding = little || big ? LINES_UTF16 : LINES_8_BIT;
    if (little || big)
        open_converter(lines, little ? "UTF-16LE" : "UTF-16BE");
}

static void convert_chunk(struct lines *lines)
{
    char *in = lines->raw.items;
    char *out = lines->chunk.items;
    size_t room = GROWTH * CHUNK_SIZE;
    if (lines->encoding == LINES_UTF16) {
        iconv(lines->converter, &in, &lines->raw.count, &out, &room);
        memmove(lines->raw.items, in, lines->raw.count);
        if (out == lines->chunk.items)
            lines->error = "this is not text in UTF-8 or UTF-16, or it is cut short";
    } else {
        out = mempcpy(out, in, lines->raw.count);
        lines->raw.count = 0;
    }
    *out = '\0';
    lines->chunk.count = (size_t)(out - lines->chunk.items);
    lines->position = 0;
}

static bool fill(struct lines *lines)
{
    if (lines->error || lines->position < lines->chunk.count)
        return !lines->error;
    ssize_t got = file_read(lines->fd, lines->raw.items + lines->raw.count, CHUNK_SIZE - lines->raw.count);
    lines->error = got < 0 ? file_error_text((int)got) : NULL;
    lines->raw.count += got > 0 ? (size_t)got : 0;
    if (lines->error || !lines->raw.count)
        return false;
    if (lines->encoding == LINES_UNKNOWN)
        detect_encoding(lines);
    if (!lines->error)
        convert_chunk(lines);
    return !lines->error;
}

static bool is_utf8(const char *text)
{
    for (size_t length; *text; text += length)
        if (!(length = (unsigned char)*text < 0x80 ? 1 : text_decode(text, &(uint32_t){0})))
            return false;
    return true;
}

/* It is what a spreadsheet on Windows saves as plain CSV. Bytes that it lacks stay as they are. */
static void convert_windows_1252(struct lines *lines)
{
    size_t left = lines->text.count;
    char *original = heap_copy(lines->text.items, left);
    char *in = original;
    size_t room = GROWTH * left;
    char *out = VECTOR_RESERVE(&lines->text, room + 1);
    for (; iconv(lines->converter, &in, &left, &out, &room) == (size_t)-1 && left; left--, room--)
        *out++ = *in++;
    *out = '\0';
    lines->text.count = (size_t)(out - lines->text.items);
    free(original);
}

static void clean_line(struct lines *lines)
{
    /* Files that were joined have marks on later lines. */
    const char *marks[] = {END_OF_FILE_MARK, BYTE_ORDER_MARK};
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        while (text_starts_with(lines->text.items, marks[i])) {
            lines->text.count -= strlen(marks[i]);
            memmove(lines->text.items, lines->text.items + strlen(marks[i]), lines->text.count + 1);
        }
    }
    if (lines->encoding == LINES_8_BIT && !is_utf8(lines->text.items) &&
        open_converter(lines, "WINDOWS-1252"))
        convert_windows_1252(lines);
}

bool lines_next(struct lines *lines)
{
    bool ended = false;
    lines->text.count = 0;
    lines->number++;
    while (!ended && fill(lines)) {
        const char *start = lines->chunk.items + lines->position;
        bool is_second_half = lines->after_return && *start == '\n';
        lines->after_return = false;
        if (is_second_half) {
            lines->position++;
            continue;
        }
        size_t length = strcspn(start, "\r\n");
        VECTOR_RESERVE(&lines->text, lines->text.count + length + 1);
        *(char *)mempcpy(lines->text.items + lines->text.count, start, length) = '\0';
        lines->text.count += length;
        ended = lines->position + length < lines->chunk.count;
        lines->position += length + ended;
        lines->after_return = start[length] == '\r';
        if ((ended && !start[length]) || lines->text.count > LINE_MIB_MAX << 20)
            lines->error =
                "a zero byte or an endless line shows that this is not CSV text; unpack an archive, "
                "or save a workbook as CSV";
    }
    if (lines->error || (!ended && !lines->text.count))
        return false;
    lines->has_ended = ended;
    clean_line(lines);
    return !lines->error;
}

void lines_close(struct lines *lines)
{
    file_close(lines->fd);
    if (lines->has_converter)
        iconv_close(lines->converter);
    free(lines->text.items);
    free(lines->raw.items);
    free(lines->chunk.items);
}
