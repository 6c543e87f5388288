#include "base/containers/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define PADDING 8
#define READ_SIZE (32 << 10)

/* A sorted part of the file, being merged. */
struct batch {
    uint64_t next;
    uint64_t end;
    VECTOR(uint8_t) window;
    size_t position;
    struct sorter_entry head; /* its data is at `position` */
};

static const char *temporary_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int compare_keys(struct sorter_key a, struct sorter_key b)
{
    if (a.major != b.major)
        return a.major < b.major ? -1 : 1;
    return a.minor < b.minor ? -1 : a.minor > b.minor;
}

static int compare_entries(const void *first, const void *second)
{
    const struct sorter_entry *a = first;
    const struct sorter_entry *b = second;
    int order = compare_keys(a->key, b->key);
    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort_entries(struct sorter *sorter)
{
    if (sorter->entries.count)
        qsort(sorter->entries.items, sorter->entries.count, sizeof *sorter->entries.items, compare_entries);
}

static void open_file(struct sorter *sorter)
{
    char *path = heap_format("%s/ergon-sort-XXXXXX", temporary_directory());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        sorter->error = -errno;
    } else {
        unlink(path);
        sorter->file = heap_checked(fdopen(fd, "w"));
    }
    free(path);
}

static void spill(struct sorter *sorter)
{
    if (!sorter->file && !sorter->error)
        open_file(sorter);
    if (sorter->file && !sorter->error) {
        sort_entries(sorter);
        VECTOR_EACH(entry, &sorter->entries) {
            fwrite_unlocked(entry, sizeof *entry, 1, sorter->file);
            fwrite_unlocked(sorter->bytes.items + entry->offset, 1, entry->size, sorter->file);
        }
        sorter->error = fflush(sorter->file) != 0 || ferror(sorter->file) ? -errno : 0;
        *VECTOR_PUSH(&sorter->batch_ends) = (uint64_t)ftello(sorter->file);
    }
    sorter->entries.count = sorter->bytes.count = 0;
}

void sorter_add(struct sorter *sorter, struct sorter_key key, const void *data, size_t size)
{
    size_t used = sorter->bytes.count + sorter->entries.count * sizeof *sorter->entries.items;
    if (used + size > (sorter->memory ? sorter->memory : SORTER_MEMORY))
        spill(sorter);
    *VECTOR_PUSH(&sorter->entries) =
        (struct sorter_entry){key, (uint32_t)sorter->bytes.count, (uint32_t)size};
    memcpy(VECTOR_RESERVE(&sorter->bytes, sorter->bytes.count + size + PADDING) + sorter->bytes.count, data,
           size);
    sorter->bytes.count += size;
}

static bool fill(struct sorter *sorter, struct batch *batch, size_t wanted)
{
    size_t unread = batch->window.count - batch->position;
    if (unread >= wanted)
        return true;
    size_t size = min_u64(max_u64(wanted, READ_SIZE), batch->end - batch->next);
    VECTOR_RESERVE(&batch->window, unread + size + PADDING);
    memmove(batch->window.items, batch->window.items + batch->position, unread);
    ssize_t got = pread(fileno(sorter->file), batch->window.items + unread, size, (off_t)batch->next);
    if (got != (ssize_t)size)
        sorter->error = got < 0 ? -errno : -EIO;
    batch->next += size;
    batch->position = 0;
    batch->window.count = unread + size;
    return !sorter->error && batch->window.count >= wanted;
}

static bool advance(struct sorter *sorter, struct batch *batch)
{
    batch->position += batch->head.size;
    if (!fill(sorter, batch, sizeof batch->head))
        return false;
    memcpy(&batch->head, batch->window.items + batch->position, sizeof batch->head);
    batch->position += sizeof batch->head;
    return fill(sorter, batch, batch->head.size);
}

static bool comes_first(const struct batch *a, const struct batch *b)
{
    int order = compare_keys(a->head.key, b->head.key);
    return order ? order < 0 : a->end < b->end;
}

static void sift_down(struct batch *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &heap[at]))
            return;
        struct batch parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static void merge(struct sorter *sorter, sorter_visitor *visit, void *context)
{
    struct batch *heap = heap_zeroed(sorter->batch_ends.count, sizeof *heap);
    size_t count = 0;
    uint64_t start = 0;
    VECTOR_EACH(end, &sorter->batch_ends) {
        heap[count] = (struct batch){.next = start, .end = *end};
        start = *end;
        if (advance(sorter, &heap[count]))
            count++;
        else
            free(heap[count].window.items);
    }
    for (size_t i = count / 2; i--;)
        sift_down(heap, count, i);
    while (count && !sorter->error &&
           visit(context, heap->head.key, heap->window.items + heap->position, heap->head.size)) {
        if (!advance(sorter, heap)) {
            free(heap->window.items);
            *heap = heap[--count];
        }
        sift_down(heap, count, 0);
    }
    while (count--)
        free(heap[count].window.items); /* NOLINT(clang-analyzer-unix.Malloc): the freed one was replaced */
    free(heap);
}

char *sorter_each(struct sorter *sorter, sorter_visitor *visit, void *context)
{
    if (sorter->file && sorter->entries.count)
        spill(sorter);
    if (sorter->file && !sorter->error)
        merge(sorter, visit, context);
    if (sorter->error)
        return heap_format("cannot use a temporary file in %s: %s; set TMPDIR to a directory with room",
                           temporary_directory(), file_error_text(sorter->error));
    sort_entries(sorter);
    VECTOR_EACH(entry, &sorter->entries)
        if (!visit(context, entry->key, sorter->bytes.items + entry->offset, entry->size))
            break;
    return NULL;
}

void sorter_free(struct sorter *sorter)
{
    if (sorter->file)
        fclose(sorter->file);
    free(sorter->bytes.items);
    free(sorter->entries.items);
    free(sorter->batch_ends.items);
    *sorter = (struct sorter){.memory = sorter->memory};
}
