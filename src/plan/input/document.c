#include "plan/input/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "plan/input/decode.h"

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
    char *text = decode_file(document);
    if (text && text_starts_with(text, "```"))
        document_fail(document, 1, "this is a Markdown fence; remove the ``` lines");
    else if (text)
        document->root = choose_reader(document->path, text)(document, text);
    free(text);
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
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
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
