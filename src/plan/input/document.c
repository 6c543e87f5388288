#include "plan/input/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text/text_file.h"

#define SIZE_MAX_MIB 16

/* Writes the line and a line feed, in only such characters as libyaml takes. */
static bool copy_line(const struct document *document, const struct text_file *file, FILE *out)
{
    size_t length = 0;
    for (const char *text = file->line.items; *text; text += length) {
        uint32_t code = (unsigned char)*text;
        length = code < 0x80 ? 1 : text_decode(text, &code);
        if (code < ' ' && code != '\t' && code != '\f')
            return document_fail(document, (unsigned)file->number,
                                 "control character 0x%02x: this is not text in UTF-8 or UTF-16", code);
        if ((code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff || code == BACKSLASH_STAND_IN)
            fputs(TEXT_INVALID, out);
        else
            fwrite_unlocked(code == '\f' ? " " : text, 1, length, out);
    }
    return !file->has_ended || fputc('\n', out) != EOF;
}

/* For free(). Bytes that are not UTF-8 become TEXT_INVALID, which a comment may hold and a value may not. */
static char *read_text(const struct document *document)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = heap_checked(open_memstream(&text, &size));
    struct text_file file;
    text_file_open(&file, document->path, "UTF-8");
    bool is_good = true;
    while (is_good && file.bytes_read <= SIZE_MAX_MIB << 20 && text_file_next(&file))
        is_good = copy_line(document, &file, out);
    if (is_good && file.bytes_read > SIZE_MAX_MIB << 20)
        is_good = document_fail(document, 0, "an input file may not be larger than %d MiB", SIZE_MAX_MIB);
    else if (is_good && file.error)
        is_good = document_fail(document, file.bytes_read ? (unsigned)file.number : 0,
                                "cannot read this input file: %s", file.error);
    text_file_close(&file);
    fclose(out);
    if (is_good)
        return heap_checked(text);
    free(text);
    return NULL;
}

typedef struct element *format_reader(struct document *document, const char *text);

static format_reader *choose_reader(const char *path, const char *text)
{
    static const struct {
        const char *extension;
        format_reader *read;
    } formats[] = {
        {".json", document_read_json}, {".jsonc", document_read_json}, {".yaml", document_read_yaml},
        {".yml", document_read_yaml},  {".txt", document_read_text},   {".text", document_read_text},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < ARRAY_SIZE(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return formats[i].read;
    if (document_looks_like_json(text))
        return document_read_json;
    return document_looks_like_text(text) ? document_read_text : document_read_yaml;
}

bool document_load(struct document *document)
{
    AUTO_FREE char *text = read_text(document);
    if (text && text_starts_with(text, "```"))
        document_fail(document, 1, "this is a Markdown fence; remove the ``` lines");
    else if (text)
        document->root = choose_reader(document->path, text)(document, text);
    return document->root != NULL;
}

void document_free(struct document *document)
{
    VECTOR_EACH(element, &document->elements) {
        free((*element)->text);
        free((*element)->children.items);
        free(*element);
    }
    free(document->elements.items);
}

bool document_fail(const struct document *document, unsigned line, const char *format, ...)
{
    char message[1536];
    FORMAT_VARARGS(vsnprintf, message, sizeof message, format);
    if (line)
        log_message("%s:%u: %s", document->path, line, message);
    else
        log_message("%s: %s", document->path, message);
    return false;
}

struct element *document_add(struct document *document, enum element_kind kind, unsigned line,
                             const char *text, size_t length)
{
    struct element *element = heap_zeroed(1, sizeof *element);
    *element = (struct element){.kind = kind, .line = line, .text = heap_copy(text, length)};
    *VECTOR_PUSH(&document->elements) = element;
    return element;
}

bool document_within_limits(const struct document *document, unsigned line, size_t depth, size_t values)
{
    if (depth > DOCUMENT_DEPTH_MAX)
        return document_fail(document, line, "the file is nested more than %d levels deep",
                             DOCUMENT_DEPTH_MAX);
    if (values > DOCUMENT_VALUES_MAX)
        return document_fail(document, line, "the file holds, or expands to, more than %d values",
                             DOCUMENT_VALUES_MAX);
    return true;
}
