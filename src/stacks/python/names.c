#include "stacks/python/names.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define LIBRARY "[python]"

/* With its place in the tables and the allocator's share. */
#define FRAME_BYTES 128

/* A program that makes code for ever does not use up the room of its own files. */
static const size_t caps[] = {16 << 20, 4 << 20};

const struct stack_frame python_missed_frames = {FRAME_INTERPRETED, "[missed Python frames]",
                                                 .library = LIBRARY};
static const struct stack_frame overflow = {FRAME_INTERPRETED, "[too many Python functions]",
                                            .library = LIBRARY};

static const char *keep(struct python_names *names, const char *text, size_t *bytes)
{
    size_t count = names->texts.strings.count;
    const char *kept = string_set_keep(&names->texts, text);
    if (names->texts.strings.count > count)
        *bytes += strlen(text) + FRAME_BYTES / 2;
    return kept;
}

const struct stack_frame *python_names_frame(struct python_names *names, const char *function,
                                             const char *file, uint32_t line)
{
    uint64_t key =
        hash_u64(hash_u64(hash_bytes(function, strlen(function)) + line) ^ hash_bytes(file, strlen(file)));
    uint32_t number = map_get(&names->index, key);
    if (number)
        return names->frames.items[number - 1];
    bool is_made = file[0] == '<' && !text_starts_with(file, "<frozen ");
    size_t *bytes = &names->bytes[is_made];
    if (*bytes > caps[is_made])
        return &overflow;
    *bytes += FRAME_BYTES;
    struct stack_frame *frame = heap_zeroed(1, sizeof *frame);
    frame->kind = FRAME_INTERPRETED;
    frame->function = keep(names, function, bytes);
    frame->file = keep(names, file, bytes);
    frame->line = line;
    frame->library = LIBRARY;
    *VECTOR_PUSH(&names->frames) = frame;
    map_put(&names->index, key, (uint32_t)names->frames.count);
    return frame;
}

void python_names_free(struct python_names *names)
{
    VECTOR_EACH(frame, &names->frames)
        free(*frame);
    free(names->frames.items);
    map_free(&names->index);
    string_set_free(&names->texts);
}

char *python_module_name(const char *file)
{
    const char *name = file, *parent = file, *in_library = NULL;
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        parent = name;
        if (text_starts_with(name, "site-packages/") || text_starts_with(name, "dist-packages/") ||
            text_starts_with(name, "python3."))
            in_library = slash + 1;
    }
    return heap_format("<module> (%s)", in_library ?: text_starts_with(name, "__") ? parent : name);
}
