#include "base/text/text_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include "base/dynamic_library.h"
#include "base/file.h"

#define BLOCK_SIZE (64 << 10)
#define DETECTED_SIZE_MAX 128 /* ICU tries every encoding that it knows on these bytes */
#define HIGH_BITS 0x8080808080808080

/* Of 100. ICU gives UTF-16 10 for any bytes at all, and 20 for one stray zero. */
#define CONFIDENCE_LEAST 25

/* ICU is loaded on first use: linking it would add 2 ms to every start of ergon. Its headers add the version
 * to each name. */
#define ICU_LIBRARY "libicui18n.so." U_ICU_VERSION_SHORT
/* clang-format off */
#define ICU_FUNCTIONS(X) \
    X(ucsdet_open) X(ucsdet_close) X(ucsdet_setText) X(ucsdet_detectAll) X(ucsdet_getName) \
    X(ucsdet_getConfidence) X(ucnv_open) X(ucnv_close) X(ucnv_convertEx)
/* clang-format on */
#define QUOTED(name) #name
#define DECLARE(name) __typeof__(name) *(name);
#define BIND(name) {QUOTED(name), &icu.name, false},

static struct {
    ICU_FUNCTIONS(DECLARE)
} icu;
static const struct library_function functions[] = {ICU_FUNCTIONS(BIND){0}};

struct text_decoder {
    UCharsetDetector *detector;
    UConverter *from;
    UConverter *to;
    const char *default_encoding;
    const char *utf16; /* its name, with the byte order; NULL for 8-bit text */
    size_t raw_size;
    char raw[BLOCK_SIZE + 1];
    char text[3 * (BLOCK_SIZE + 4)]; /* a byte becomes at most three, and ICU may hold a few back */
    const char *next;
    const char *end;
    bool is_last;
    bool after_return;
};

void text_file_open(struct text_file *file, const char *path, const char *default_encoding)
{
    *file = (struct text_file){.stream = fopen(path, "re")};
    void *library = file->stream ? dlopen(ICU_LIBRARY, RTLD_LAZY) : NULL;
    if (!library || library_bind(library, functions)) {
        file->error = file->stream ? "ergon reads text with ICU, and cannot load " ICU_LIBRARY "; install it"
                                   : file_error_text(errno);
        return;
    }
    UErrorCode status = U_ZERO_ERROR;
    struct text_decoder *decoder = file->decoder = heap_zeroed(1, sizeof *decoder);
    decoder->default_encoding = default_encoding;
    decoder->to = heap_checked(icu.ucnv_open("UTF-8", &status));
    decoder->detector = heap_checked(icu.ucsdet_open(&status));
}

/* The encoding whose name starts with `family`, if ICU finds it in the bytes. Its best guess of all would not
 * do: that goes by a language's statistics, and takes English in UTF-8 for Latin-1. */
static const char *detect(const struct text_decoder *decoder, const char *bytes, size_t size,
                          const char *family)
{
    UErrorCode status = U_ZERO_ERROR;
    int32_t count = 0;
    icu.ucsdet_setText(decoder->detector, bytes, (int32_t)min_u64(size, DETECTED_SIZE_MAX), &status);
    const UCharsetMatch **matches = icu.ucsdet_detectAll(decoder->detector, &count, &status);
    for (int32_t i = 0; i < count && icu.ucsdet_getConfidence(matches[i], &status) >= CONFIDENCE_LEAST; i++)
        if (text_starts_with(icu.ucsdet_getName(matches[i], &status), family))
            return icu.ucsdet_getName(matches[i], &status);
    return NULL;
}

/* 8-bit text may be plain ASCII for megabytes, so each block is judged by its own first other characters. The
 * block is cut back to end in ASCII, so that no character lies in two. */
static const char *detect_8_bit(struct text_decoder *decoder, size_t *size)
{
    char *raw = decoder->raw;
    while (!decoder->is_last && *size && raw[*size - 1] & 0x80)
        --*size;
    *size = *size ? *size : decoder->raw_size;
    size_t start = 0;
    for (uint64_t word; start + 8 <= *size && !(*(uint64_t *)memcpy(&word, raw + start, 8) & HIGH_BITS);)
        start += 8;
    while (start < *size && !(raw[start] & 0x80))
        start++;
    raw[decoder->raw_size] = '\n'; /* or a file's last byte could pass for the start of a character */
    bool is_utf8 = start == *size || detect(decoder, raw + start, *size - start + decoder->is_last, "UTF-8");
    return is_utf8 ? "UTF-8" : decoder->default_encoding;
}

static void convert_block(struct text_file *file)
{
    struct text_decoder *decoder = file->decoder;
    char *raw = decoder->raw;
    size_t got = fread(raw + decoder->raw_size, 1, BLOCK_SIZE - decoder->raw_size, file->stream);
    size_t size = decoder->raw_size += got;
    file->bytes_read += got;
    file->error = ferror(file->stream) ? file_error_text(errno) : NULL;
    decoder->is_last = size < BLOCK_SIZE;

    UErrorCode status = U_ZERO_ERROR;
    if (!decoder->from)
        decoder->utf16 = detect(decoder, raw, size, "UTF-16");
    if (!decoder->from || !decoder->utf16) {
        icu.ucnv_close(decoder->from);
        decoder->from =
            icu.ucnv_open(decoder->utf16 ? decoder->utf16 : detect_8_bit(decoder, &size), &status);
    }
    UChar pivot[1024], *pivot_in = pivot, *pivot_out = pivot;
    const char *in = raw;
    char *out = decoder->text;
    icu.ucnv_convertEx(decoder->to, decoder->from, &out, out + sizeof decoder->text, &in, raw + size, pivot,
                       &pivot_in, &pivot_out, pivot + ARRAY_SIZE(pivot), false, decoder->is_last, &status);
    if (U_FAILURE(status))
        file->error = "ICU cannot convert this text; save the file as UTF-8";
    memmove(raw, raw + size, decoder->raw_size -= size);
    decoder->next = decoder->text;
    decoder->end = out;
    *out = '\0';
}

static void append(struct text_file *file, const char *text, size_t length)
{
    VECTOR_RESERVE(&file->line, file->line.count + length + 1);
    *(char *)mempcpy(file->line.items + file->line.count, text, length) = '\0';
    file->line.count += length;
}

/* Takes text up to the next byte that needs a look, and what starts there. Returns whether the line ended. */
static bool take_text(struct text_file *file, struct text_decoder *decoder)
{
    /* Files that were joined have byte-order marks, and DOS's end-of-file marks, on later lines. */
    static const char *const replaced[][2] = {{"\u00a0", " "}, {"\ufeff", ""}, {"\x1a", ""}};
    const char *start = decoder->next + (decoder->after_return && *decoder->next == '\n');
    const char *stop = start + strcspn(start, "\r\n\xc2\xef\x1a");
    append(file, start, (size_t)(stop - start));
    decoder->after_return = *stop == '\r';
    decoder->next = stop + (stop < decoder->end);
    if (!*stop && stop < decoder->end)
        file->error = "a zero byte shows that this is not text; unpack an archive, or save a workbook as CSV";
    if (!*stop || *stop == '\r' || *stop == '\n')
        return *stop != '\0';
    for (size_t i = 0; i < ARRAY_SIZE(replaced); i++) {
        if (text_starts_with(stop, replaced[i][0])) {
            append(file, replaced[i][1], strlen(replaced[i][1]));
            decoder->next = stop + strlen(replaced[i][0]);
            return false;
        }
    }
    append(file, stop, 1);
    return false;
}

bool text_file_next(struct text_file *file)
{
    struct text_decoder *decoder = file->decoder;
    bool has_ended = false;
    file->line.count = 0;
    file->number++;
    while (!file->error && !has_ended && (decoder->next != decoder->end || !decoder->is_last)) {
        if (decoder->next == decoder->end)
            convert_block(file);
        else
            has_ended = take_text(file, decoder);
        if (file->line.count > TEXT_LINE_MAX)
            file->error = "a line of more than 16 MiB shows that this is not a file that ergon reads";
    }
    if (file->error || (!has_ended && !file->line.count))
        return false;
    file->has_ended = has_ended;
    return true;
}

void text_file_close(struct text_file *file)
{
    if (file->decoder) {
        icu.ucsdet_close(file->decoder->detector);
        icu.ucnv_close(file->decoder->from);
        icu.ucnv_close(file->decoder->to);
    }
    if (file->stream)
        fclose(file->stream);
    free(file->decoder);
    free(file->line.items);
}
