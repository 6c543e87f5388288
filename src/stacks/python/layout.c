#include "stacks/python/layout.h"

#include <string.h>

#include "base/util.h"

#define FIRST_TO_PUBLISH 13
#define RELEASE_CANDIDATE 0xc
#define OFFSET_MAX (1 << 20)

/* How _Py_DebugOffsets starts, in every release. */
struct published {
    char cookie[8];
    uint64_t version;
    uint64_t is_free_threaded;
};

static const struct row {
    size_t member;
    uint32_t releases[PYTHON_NEWEST - PYTHON_OLDEST + 1];
} rows[] = {
#define NONE LAYOUT_NONE
#define LAYOUT(name, ...) {offsetof(struct python_layout, name), {__VA_ARGS__}},
#include "stacks/python/layout.def"
};

static struct published read_published(const void *runtime, size_t size)
{
    struct published published = {0};
    if (size >= sizeof published && memcmp(runtime, "xdebugpy", sizeof published.cookie) == 0)
        memcpy(&published, runtime, sizeof published);
    return published;
}

uint32_t python_layout_version(const void *runtime, size_t size)
{
    return (uint32_t)read_published(runtime, size).version;
}

bool python_layout_init(struct python_layout *layout, uint32_t version, const void *runtime, size_t size)
{
    uint32_t minor = version >> 16 & 0xff;
    struct published published = read_published(runtime, size);
    if (version >> 24 != 3 || minor < PYTHON_OLDEST || minor > PYTHON_NEWEST ||
        (version >> 4 & 0xf) < RELEASE_CANDIDATE || (minor >= FIRST_TO_PUBLISH && !published.version))
        return false;
    layout->minor = minor;
    for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        uint64_t offset = row->releases[minor - PYTHON_OLDEST];
        if (offset != LAYOUT_NONE && minor >= FIRST_TO_PUBLISH) {
            if (offset + sizeof offset > size)
                return false;
            memcpy(&offset, (const char *)runtime + offset, sizeof offset);
            if (offset > OFFSET_MAX)
                return false;
        }
        memcpy((char *)layout + row->member, &(uint32_t){(uint32_t)offset}, sizeof(uint32_t));
    }
    if (!published.is_free_threaded)
        layout->code_copies = LAYOUT_NONE;
    layout->string_data = layout->string_ascii_data + (minor >= 12 ? 16 : 24);
    layout->string_kind_shift = published.is_free_threaded && minor >= 14 ? 8 : 2;
    return layout->object_type < layout->object_size && layout->object_size < layout->bytes_data &&
           layout->string_length == layout->object_size && layout->string_state < layout->string_ascii_data &&
           layout->code_file < layout->code_name && layout->code_name < layout->code_lines &&
           max_u64(layout->code_lines, layout->code_bytecode) < CODE_HEADER_MAX - sizeof(uint64_t) &&
           layout->object_size < layout->code_first_line && layout->code_first_line < layout->code_lines &&
           layout->object_size < layout->code_bytecode;
}
