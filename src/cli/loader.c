#include "cli/loader.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/program.h"
#include "cli/speaker.h"

#ifdef __GLIBC__
#define IS_GLIBC true
#else
#define IS_GLIBC false
#endif

static bool names_musl(int fd, const Elf64_Ehdr *header)
{
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return false;
        if (segment.p_type != PT_INTERP)
            continue;
        char loader[PATH_MAX] = "";
        return pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0 && strstr(loader, "ld-musl");
    }
    return false;
}

/* musl's loader stops the program over a library that it cannot bind, and a 32-bit one complains. */
static const char *obstacle_in(int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program";
    return IS_GLIBC && names_musl(fd, &header) ? "is linked with musl" : NULL;
}

static const char *find_obstacle(const char *command)
{
    char path[PATH_MAX];
    int fd = program_locate(command, path) == 0 ? file_open(path, O_RDONLY, 0) : -1;
    if (fd < 0)
        return NULL;
    const char *obstacle = obstacle_in(fd);
    file_close(fd);
    return obstacle;
}

const char *loader_usable_hooks(const char *command, const char *hooks)
{
    static bool told;
    const char *obstacle = strcmp(hooks, "none") != 0 ? find_obstacle(command) : NULL;
    if (!obstacle)
        return hooks;
    if (!told && speaker_is_here())
        log_message("running without hooks: %s %s, and cannot load them; --hooks none silences this", command,
                    obstacle);
    told = true;
    return "none";
}
