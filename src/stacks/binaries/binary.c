#include "stacks/binaries/binary.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/map.h"
#include "base/hash.h"
#include "stacks/binaries/binary_lookup.h"
#include "stacks/binaries/elf_header.h"
#include "stacks/binaries/memory_image.h"
#include "stacks/binaries/truncation.h"

/* The files used last stay open, which keeps them readable if they are deleted. */
#define OPEN_FILES_MAX 128
#define IMAGE_BYTES_MAX (48 << 20)

struct load {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    bool is_code;
};

/* All zeros for a file that was not found. */
struct version {
    uint64_t fingerprint;
    int64_t size;
    struct timespec written;
};

struct file {
    struct binary binary;
    struct binaries *set;
    struct version version;
    VECTOR(struct load) loads;
    bool is_image;
    uint64_t fingerprint_in_memory; /* of the original, if it is an image of a mapping */
    bool was_deleted;
    int fd;            /* or -1. The set's lock guards this and the rest */
    uint64_t last_use; /* by the set's count */
    uint64_t image_bytes;
    _Atomic bool is_retired;
};

struct binaries {
    pthread_mutex_t lock;
    VECTOR(struct file *) files;
    struct map places; /* numbers each device, inode and path */
    VECTOR(struct file *) latest;
    struct string_set paths;
    struct file *open[OPEN_FILES_MAX];
    uint64_t uses;
    _Atomic uint64_t image_room;
    uint64_t start_wall_ns;
};

struct binaries *binaries_new(void)
{
    elf_version(EV_CURRENT);
    struct binaries *binaries = heap_zeroed(1, sizeof *binaries);
    pthread_mutex_init(&binaries->lock, NULL);
    binaries->image_room = IMAGE_BYTES_MAX;
    binaries->start_wall_ns = clock_wall_ns();
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    VECTOR_EACH(file, &binaries->files) {
        if ((*file)->fd >= 0)
            close((*file)->fd);
        free((*file)->loads.items);
        free(*file);
    }
    free(binaries->files.items);
    free(binaries->latest.items);
    map_free(&binaries->places);
    string_set_free(&binaries->paths);
    pthread_mutex_destroy(&binaries->lock);
    free(binaries);
}

const char *binaries_keep_path(struct binaries *binaries, const char *path)
{
    static const char suffix[] = " (deleted)";
    size_t length = excess(strlen(path), strlen(suffix));
    AUTO_FREE char *bare = heap_copy(path, strcmp(path + length, suffix) == 0 ? length : SIZE_MAX);
    return string_set_keep(&binaries->paths, bare);
}

static bool is_vdso(const char *path)
{
    return strcmp(path, "[vdso]") == 0;
}

static struct version version_of(int fd, bool is_image, struct elf_header *header)
{
    struct stat status;
    header->segment_count = 0;
    if (fd < 0 || fstat(fd, &status) != 0 || !elf_header_of_file(header, fd))
        return (struct version){0};
    return (struct version){header->fingerprint, status.st_size,
                            is_image ? (struct timespec){0} : status.st_mtim};
}

static bool is_same_version(const struct version *a, const struct version *b)
{
    return a->fingerprint == b->fingerprint && a->size == b->size && a->written.tv_sec == b->written.tv_sec &&
           a->written.tv_nsec == b->written.tv_nsec;
}

/* An image cannot be opened again, so it is the last to be closed. */
static uint64_t worth(const struct file *file)
{
    return file ? file->last_use | (uint64_t)file->is_image << 63 : 0;
}

/* With the lock held. */
static void close_slot(struct file **slot)
{
    struct file *file = *slot;
    if (!file)
        return;
    close(file->fd);
    file->fd = -1;
    file->set->image_room += file->image_bytes;
    file->image_bytes = 0;
    *slot = NULL;
}

/* With the lock held. Takes the descriptor. */
static void hold_open(struct file *file, int fd)
{
    struct binaries *set = file->set;
    file->last_use = ++set->uses;
    if (file->fd >= 0) {
        close(fd);
        return;
    }
    struct file **least = set->open;
    for (struct file **slot = set->open; slot < set->open + OPEN_FILES_MAX; slot++)
        least = worth(*slot) < worth(*least) ? slot : least;
    close_slot(least);
    *least = file;
    file->fd = fd;
}

/* Takes the descriptor, if it is one. Writing the same bytes again makes no other file of it. */
static bool reopen_as(struct file *file, int fd)
{
    struct elf_header header;
    if (fd >= 0 && elf_header_of_file(&header, fd) && header.fingerprint == file->version.fingerprint)
        hold_open(file, fd);
    else if (fd >= 0)
        close(fd);
    return file->fd >= 0;
}

/* With the lock held. Returns whether `file->fd` is open. */
static bool use(struct file *file)
{
    const struct binary *binary = &file->binary;
    struct stat status;
    file->last_use = ++file->set->uses;
    if (file->fd >= 0 || !file->version.size)
        return file->fd >= 0;
    return reopen_as(file, regular_file_open(&status, "/proc/%d/root%s", binary->pid, binary->path)) ||
           reopen_as(file, regular_file_open(&status, "%s", binary->path));
}

Elf *binary_open(struct binary *binary)
{
    struct file *file = (struct file *)binary;
    struct elf_header header;
    Elf *elf = NULL;
    survive_truncation();
    pthread_mutex_lock(&file->set->lock);
    if (use(file) && elf_header_of_file(&header, file->fd) && header.fingerprint == file->version.fingerprint)
        elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    pthread_mutex_unlock(&file->set->lock);
    return elf;
}

size_t binary_read(struct binary *binary, uint64_t address, void *into, size_t size)
{
    struct file *file = (struct file *)binary;
    VECTOR_EACH(load, &file->loads) {
        uint64_t at = address - load->address;
        if (at >= load->size)
            continue;
        pthread_mutex_lock(&file->set->lock);
        size = min_u64(size, load->size - at);
        ssize_t got = use(file) ? pread(file->fd, into, size, (off_t)(load->offset + at)) : 0;
        pthread_mutex_unlock(&file->set->lock);
        return got < 0 ? 0 : (size_t)got;
    }
    return 0;
}

void binary_retire(struct binary *binary)
{
    ((struct file *)binary)->is_retired = true;
}

void binary_close_if_retired(struct binary *binary)
{
    struct file *file = (struct file *)binary;
    pthread_mutex_lock(&file->set->lock);
    for (size_t i = 0; i < OPEN_FILES_MAX; i++)
        if (file->set->open[i] == file && file->is_retired)
            close_slot(&file->set->open[i]);
    pthread_mutex_unlock(&file->set->lock);
}

void binaries_each_deleted(struct binaries *binaries, void (*visit)(void *context, struct binary *binary),
                           void *context)
{
    VECTOR_EACH(each, &binaries->files) {
        struct file *file = *each;
        struct stat status;
        if (file->is_retired || !file->version.size || is_vdso(file->binary.path))
            continue;
        if (file->was_deleted) {
            visit(context, &file->binary);
            continue;
        }
        pthread_mutex_lock(&binaries->lock);
        file->was_deleted = file->fd < 0 || fstat(file->fd, &status) != 0 || !status.st_nlink;
        pthread_mutex_unlock(&binaries->lock);
    }
}

static struct file *add_file(struct binaries *binaries, const char *path, pid_t pid,
                             const struct elf_header *header)
{
    struct file *file = heap_zeroed(1, sizeof *file);
    const char *slash = strrchr(path, '/');
    file->binary = (struct binary){(uint32_t)binaries->files.count, path, slash ? slash + 1 : path, pid};
    file->set = binaries;
    file->fd = -1;
    for (const GElf_Phdr *at = header->segments; at < header->segments + header->segment_count; at++)
        if (at->p_type == PT_LOAD)
            *VECTOR_PUSH(&file->loads) =
                (struct load){at->p_vaddr, at->p_offset, at->p_filesz, at->p_flags & PF_X};
    *VECTOR_PUSH(&binaries->files) = file;
    return file;
}

/* While a file is open, no other can get its inode. An image does not hold its original open. */
static bool is_open_and_unchanged(struct file *file)
{
    struct stat status;
    pthread_mutex_lock(&file->set->lock);
    bool is_so = file->fd >= 0 && !file->is_image && fstat(file->fd, &status) == 0 &&
                 is_same_version(&file->version, &(struct version){file->version.fingerprint, status.st_size,
                                                                   status.st_mtim});
    pthread_mutex_unlock(&file->set->lock);
    return is_so;
}

static bool is_open_image(struct file *file)
{
    if (!file || !file->is_image)
        return false;
    pthread_mutex_lock(&file->set->lock);
    bool is_open = file->fd >= 0;
    pthread_mutex_unlock(&file->set->lock);
    return is_open;
}

/* Returns `known`, if the mapping is of that. */
static struct file *identify(struct binaries *binaries, struct target *target, pid_t parent,
                             const struct mapping_event *event, struct file *known)
{
    int fd = is_vdso(event->path) ? -1 : mapped_file_open(target, parent, event);
    bool is_image = fd < 0;
    const uint64_t room_before = binaries->image_room;
    uint64_t room = room_before;
    struct elf_header header;
    uint64_t fingerprint_in_memory = 0;
    if (is_vdso(event->path)) {
        fd = event->start > UINT32_MAX ? memory_image_of_vdso() : -1;
    } else if (is_image && elf_header_of_memory(&header, target, event->start, event->offset) &&
               elf_header_explains(&header, header.address, event->start, event->offset)) {
        fingerprint_in_memory = header.fingerprint;
        if (is_open_image(known) && known->fingerprint_in_memory == fingerprint_in_memory)
            return known;
        fd = memory_image_of_mapping(target, &header, &room);
    } else if (!is_image && is_open_image(known)) {
        struct version as_copy = version_of(fd, true, &header);
        if (is_same_version(&known->version, &as_copy)) {
            close(fd);
            return known;
        }
    }
    int copy = is_image ? -1 : memory_image_of_temporary(fd, binaries->start_wall_ns, &room);
    if (copy >= 0) {
        close(fd);
        fd = copy;
        is_image = true;
    }

    struct version version = version_of(fd, is_image, &header);
    struct file *file = known;
    if (!known || !is_same_version(&known->version, &version)) {
        file = add_file(binaries, event->path, target_pid(target), &header);
        file->version = version;
        file->is_image = is_image;
        file->fingerprint_in_memory = fingerprint_in_memory;
    }
    pthread_mutex_lock(&binaries->lock);
    if (version.size && file->fd < 0) {
        file->image_bytes = room_before - room;
        binaries->image_room -= file->image_bytes;
    }
    if (version.size)
        hold_open(file, fd);
    else if (fd >= 0)
        close(fd);
    pthread_mutex_unlock(&binaries->lock);
    return file;
}

/* The kernel has several names for memory that is no file's. */
static bool is_anonymous(const char *path)
{
    return path[0] != '/' || text_starts_with(path, "//anon") || text_starts_with(path, "/anon_hugepage") ||
           text_starts_with(path, "/SYSV") || strcmp(path, "/dev/zero") == 0;
}

/* Segments may share a page of the file, so code is preferred. */
static uint64_t bias_of(const struct file *file, const struct mapping_event *event)
{
    uint64_t shift = 0;
    VECTOR_EACH(load, &file->loads) {
        if (load->offset >= event->offset + (event->end - event->start) ||
            load->offset + load->size <= event->offset)
            continue;
        shift = load->address - load->offset;
        if (load->is_code)
            break;
    }
    return event->start - event->offset - shift;
}

struct binary *binaries_find(struct binaries *binaries, struct target *target, pid_t parent,
                             const struct mapping_event *event, uint64_t *bias)
{
    *bias = 0;
    if (is_anonymous(event->path) && !is_vdso(event->path))
        return NULL;
    uint64_t place[] = {event->device, event->inode, (uintptr_t)event->path,
                        is_vdso(event->path) && event->start > UINT32_MAX};
    struct file **latest =
        VECTOR_AT(&binaries->latest, map_number(&binaries->places, hash_bytes(place, sizeof place)));
    if (*latest)
        (*latest)->is_retired = (*latest)->was_deleted = false;
    if (!*latest || !(is_vdso(event->path) || is_open_and_unchanged(*latest)))
        *latest = identify(binaries, target, parent, event, *latest);
    /* Some compilers map their code twice, to write it and to run it. */
    if (!(*latest)->version.size && text_starts_with(event->path, "/memfd:"))
        return NULL;
    *bias = bias_of(*latest, event);
    return &(*latest)->binary;
}
