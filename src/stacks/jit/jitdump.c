#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/jitdump.h"
#include "stacks/jit/code_file.h"

#define FLAG_ARCH_TIMESTAMP 1
#define LINES_BYTES_MAX (1 << 20)

/* V8 adds the size of the ELF header that `perf inject` puts before the code. */
#define V8_ADDRESS_SHIFT 0x40

struct record {
    struct jitdump_record header;
    union {
        struct jitdump_load load;
        struct {
            uint32_t pid, tid;
            uint64_t vma, old_address, address, size, index;
        } move;
        struct lines_header {
            uint64_t address, count;
        } lines;
    };
};

/* A file's name follows. */
struct line_entry {
    uint64_t address;
    uint32_t line, column;
};

static bool read_header(struct code_file *file)
{
    struct jitdump_header header;
    if (pread(file->fd, &header, sizeof header, 0) != sizeof header || header.magic != JITDUMP_MAGIC ||
        header.size < sizeof header)
        return false;
    file->read = header.size;
    file->has_times = !(header.flags & FLAG_ARCH_TIMESTAMP);
    return true;
}

static void apply(struct code_file *file, const struct record *record, uint64_t time_ns)
{
    if (record->header.id == JITDUMP_CODE_DEBUG_INFO) {
        file->lines_at = file->read;
    } else if (record->header.id == JITDUMP_CODE_LOAD) {
        uint64_t start = record->load.address;
        uint64_t name_at = file->read + sizeof record->header + sizeof record->load;
        code_map_add(&file->map, &(struct code_range){start, start + record->load.size, time_ns, name_at,
                                                      .lines_at = file->lines_at});
        file->lines_at = 0;
    } else if (record->header.id == JITDUMP_CODE_MOVE) {
        const struct code_range *old = code_map_find(&file->map, record->move.old_address, UINT64_MAX);
        if (!old)
            return;
        struct code_range moved = *old;
        moved.start = record->move.address;
        moved.end = moved.start + record->move.size;
        moved.since_ns = time_ns;
        moved.moved_by += moved.start - record->move.old_address;
        code_map_add(&file->map, &moved);
    }
}

void jitdump_read(struct code_file *file, uint64_t time_ns)
{
    if (file->read >= file->size || (!file->read && !read_header(file)))
        return;
    uint64_t now = clock_monotonic_ns();
    while (file->next_ns <= time_ns && file->read < file->size) {
        struct record record = {0};
        if (pread(file->fd, &record, sizeof record, (off_t)file->read) < (ssize_t)sizeof record.header ||
            record.header.size < sizeof record.header || record.header.size > file->size - file->read)
            return;
        /* A time in the future is on another clock. */
        file->next_ns = file->has_times && record.header.timestamp <= now ? record.header.timestamp : 0;
        if (file->next_ns > time_ns)
            return;
        apply(file, &record, file->next_ns);
        file->read += record.header.size;
    }
}

/* Node 20 writes freed memory where the name should be, with the name's length. That starts with a pointer.
 */
static bool is_freed_memory(const char *name)
{
    return strlen(name) < sizeof(uint64_t) && !strstr(name, ".js");
}

bool jitdump_line(const struct code_file *file, const struct code_range *range, uint64_t address,
                  const char *script, char source[CODE_NAME_SIZE], uint32_t *line)
{
    struct record record = {0};
    const size_t before = sizeof record.header + sizeof record.lines;
    if (pread(file->fd, &record, before, (off_t)range->lines_at) != (ssize_t)before ||
        record.lines.address + range->moved_by != range->start)
        return false;
    size_t size = min_u64(excess(record.header.size, before), LINES_BYTES_MAX);
    AUTO_FREE char *bytes = heap_zeroed(size + 1, 1);
    if (pread(file->fd, bytes, size, (off_t)(range->lines_at + before)) != (ssize_t)size)
        return false;
    const char *name = NULL;
    struct line_entry entry;
    for (size_t at = 0, i = 0; i < record.lines.count && at + sizeof entry < size; i++) {
        memcpy(&entry, bytes + at, sizeof entry);
        uint64_t start = entry.address + range->moved_by - (script ? V8_ADDRESS_SHIFT : 0);
        if (start < range->start || start > range->end || (name && start > address))
            break;
        at += sizeof entry;
        const char *text = script && is_freed_memory(bytes + at) ? script : bytes + at;
        /* That stands for the name before. */
        if (!name || strcmp(text, "\xff") != 0)
            name = text;
        *line = entry.line;
        at += strlen(text) + 1;
    }
    if (name)
        text_copy(source, CODE_NAME_SIZE, name);
    return name;
}
