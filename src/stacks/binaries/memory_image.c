#include "stacks/binaries/memory_image.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"

#define FUSE_MAGIC 0x65735546 /* which older headers lack */
#define PIECE_BYTES (64 << 10)
#define LARGE_CODE_BYTES (4 << 20)

int memory_image_of_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        file_write_at(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, 0);
    return fd;
}

int memory_image_of_temporary(int fd, uint64_t since_wall_ns, uint64_t *room)
{
    struct statfs system;
    struct stat status;
    if (fstatfs(fd, &system) != 0 || (system.f_type != NFS_SUPER_MAGIC && system.f_type != FUSE_MAGIC) ||
        fstat(fd, &status) != 0 || (uint64_t)status.st_ctime < since_wall_ns / NS_PER_S ||
        (uint64_t)status.st_size > *room / 2)
        return -1;
    int copy = memfd_create("copy", MFD_CLOEXEC);
    if (copy >= 0 && (!file_size_allowed((uint64_t)status.st_size) ||
                      sendfile(copy, fd, &(off_t){0}, (size_t)status.st_size) != status.st_size)) {
        close(copy);
        return -1;
    }
    *room -= (uint64_t)status.st_size;
    return copy;
}

/* Code that comes first in the file shares its segment with the tables. */
static bool is_wanted(const GElf_Phdr *segment)
{
    if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
        return segment->p_type == PT_DYNAMIC || segment->p_type == PT_PHDR;
    return !(segment->p_flags & PF_X) || segment->p_offset == 0 || segment->p_filesz < LARGE_CODE_BYTES;
}

/* glibc adds the bias to the addresses in the dynamic section. */
static void undo_relocation(Elf64_Dyn *entries, size_t count, uint64_t bias)
{
    for (Elf64_Dyn *entry = entries; entry < entries + count; entry++)
        if (entry->d_un.d_ptr >= bias)
            entry->d_un.d_ptr -= bias;
}

static bool copy_segment(int fd, struct target *target, const GElf_Phdr *segment, uint64_t bias)
{
    AUTO_FREE void *piece = heap_zeroed(1, PIECE_BYTES);
    for (uint64_t at = 0; at < segment->p_filesz; at += PIECE_BYTES) {
        size_t size = min_u64(PIECE_BYTES, segment->p_filesz - at);
        if (target_read(target, bias + segment->p_vaddr + at, piece, size) != size)
            return false;
        if (segment->p_type == PT_DYNAMIC)
            undo_relocation(piece, size / sizeof(Elf64_Dyn), bias);
        if (file_write_at(fd, piece, size, segment->p_offset + at) < 0)
            return false;
    }
    return true;
}

static bool drop_sections(int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return file_write_at(fd, &header, sizeof header, 0) >= 0;
}

int memory_image_of_mapping(struct target *target, const struct elf_header *header, uint64_t *room)
{
    const GElf_Phdr *end = header->segments + header->segment_count;
    uint64_t bias = header->address;
    uint64_t left = *room;
    for (const GElf_Phdr *segment = header->segments; segment < end; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = header->address - segment->p_vaddr;
        if (is_wanted(segment))
            left = excess(left, segment->p_filesz);
    }
    int fd = left ? memfd_create("image", MFD_CLOEXEC) : -1;
    bool is_good = fd >= 0;
    for (const GElf_Phdr *segment = header->segments; is_good && segment < end; segment++)
        is_good = !is_wanted(segment) || copy_segment(fd, target, segment, bias);
    if (is_good && drop_sections(fd)) {
        *room = left;
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}
