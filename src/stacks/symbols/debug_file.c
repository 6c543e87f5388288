#include "stacks/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/containers/heap.h"
#include "base/dynamic_library.h"
#include "base/file.h"
#include "stacks/binaries/elf_file.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define BUILD_ID_MAX 64
#define EMBEDDED_MAX (64 << 20)

/* A file matches by its build id, or if none is wanted, by its checksum. */
struct wanted {
    const void *build_id;
    ssize_t build_id_size;
    GElf_Word checksum;
};

static bool matches(Elf *elf, const struct wanted *wanted)
{
    const void *id;
    if (wanted->build_id_size > 0)
        return dwelf_elf_gnu_build_id(elf, &id) == wanted->build_id_size &&
               !memcmp(id, wanted->build_id, (size_t)wanted->build_id_size);
    size_t size = 0;
    const unsigned char *bytes = (const unsigned char *)elf_rawfile(elf, &size);
    uLong checksum = 0;
    for (size_t at = 0, step = 8 << 20; at < size; at += step) {
        checksum = crc32(checksum, bytes + at, (uInt)min_u64(step, size - at));
        elf_file_release_pages(elf);
    }
    return checksum == wanted->checksum;
}

/* A binary may have the name of its own debug link. */
static Elf *open_checked(const char *path, const struct wanted *wanted)
{
    Elf *elf = elf_file_take(file_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0));
    if (elf && matches(elf, wanted) &&
        (elf_file_section(elf, ".symtab") || elf_file_debug_section(elf, "info") ||
         elf_file_debug_section(elf, "str")))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *open_under_roots(const struct binary *binary, const char *path, const struct wanted *wanted)
{
    char inside[PATH_MAX];
    Elf *elf = file_path(inside, "/proc/%d/root%s", binary->pid, path) ? NULL : open_checked(inside, wanted);
    return elf ? elf : open_checked(path, wanted);
}

static Elf *find_by_build_id(const struct binary *binary, const struct wanted *wanted, char *path)
{
    if (wanted->build_id_size < 2 || wanted->build_id_size > BUILD_ID_MAX)
        return NULL;
    text_copy(path, PATH_MAX, DEBUG_ROOT "/.build-id/");
    for (ssize_t i = 0; i < wanted->build_id_size; i++)
        text_append(path, PATH_MAX, i == 1 ? "/" : "", "%02x", ((const unsigned char *)wanted->build_id)[i]);
    text_append(path, PATH_MAX, "", ".debug");
    return open_under_roots(binary, path, wanted);
}

static int directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

Elf *debug_file_find(const struct binary *binary, Elf *elf, char *path)
{
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    struct wanted wanted = {0};
    wanted.build_id_size = dwelf_elf_gnu_build_id(elf, &wanted.build_id);
    Elf *found = find_by_build_id(binary, &wanted, path);
    const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    for (size_t i = 0; !found && link && i < ARRAY_SIZE(places); i++)
        if (!file_path(path, "%s%.*s%s/%s", places[i][0], directory_length(binary->path), binary->path,
                       places[i][1], link))
            found = open_under_roots(binary, path, &wanted);
    return found;
}

Elf *debug_file_find_shared(const struct binary *binary, Dwarf *dwarf, const char *path)
{
    struct wanted wanted = {0};
    const char *link;
    wanted.build_id_size = dwarf ? dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &wanted.build_id) : 0;
    if (wanted.build_id_size <= 0)
        return NULL;
    char shared[PATH_MAX];
    Elf *found = find_by_build_id(binary, &wanted, shared);
    /* The link is relative to the real file, to which a name in .build-id only points. */
    AUTO_FREE char *real = realpath(path, NULL);
    path = real ? real : path;
    if (found || file_path(shared, "%.*s/%s", link[0] == '/' ? 0 : directory_length(path), path, link))
        return found;
    return open_under_roots(binary, shared, &wanted);
}

#define LZMA(NEEDED, OPTIONAL)                                                                               \
    NEEDED(int, lzma_stream_buffer_decode, uint64_t *, uint32_t, const void *, const void *, size_t *,       \
           size_t, void *, size_t *, size_t)
LIBRARY_FUNCTIONS(lzma_functions, LZMA);

Elf *debug_file_embedded(Elf *elf)
{
    Elf_Data *data = elf_getdata(elf_file_section(elf, ".gnu_debugdata"), NULL);
    if (!data || !data->d_buf || !library_load("liblzma.so.5", lzma_functions))
        return NULL;
    /* Only the pages that are written take memory. */
    AUTO_FREE char *image = heap_checked(malloc(EMBEDDED_MAX));
    size_t size = 0;
    if (lzma_stream_buffer_decode(&(uint64_t){2 * (uint64_t)EMBEDDED_MAX}, 0, NULL, data->d_buf, &(size_t){0},
                                  data->d_size, image, &size, EMBEDDED_MAX))
        return NULL;
    int fd = memfd_create("debugdata", MFD_CLOEXEC);
    if (fd >= 0)
        file_write_at(fd, image, size, 0);
    return elf_file_take(fd);
}

#define DEBUGINFOD(NEEDED, OPTIONAL)                                                                         \
    NEEDED(void *, debuginfod_begin, void)                                                                   \
    NEEDED(int, debuginfod_find_debuginfo, void *, const void *, int, char **)                               \
    NEEDED(void, debuginfod_end, void *)
LIBRARY_FUNCTIONS(debuginfod_functions, DEBUGINFOD);

Elf *debug_file_download(Elf *elf, char *path)
{
    struct wanted wanted = {0};
    wanted.build_id_size = dwelf_elf_gnu_build_id(elf, &wanted.build_id);
    if (wanted.build_id_size <= 0 || wanted.build_id_size > BUILD_ID_MAX ||
        !library_load("libdebuginfod.so.1", debuginfod_functions))
        return NULL;
    void *client = debuginfod_begin();
    if (!client)
        return NULL;
    AUTO_FREE char *cached = NULL;
    int fd = debuginfod_find_debuginfo(client, wanted.build_id, (int)wanted.build_id_size, &cached);
    debuginfod_end(client);
    if (fd < 0)
        return NULL;
    file_close(fd);
    return text_copy(path, PATH_MAX, cached) ? open_checked(path, &wanted) : NULL;
}
