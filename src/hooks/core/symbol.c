/* Files are read in pieces on the stack: a mapping would take page faults inside the program's spans. */
#include "hooks/core/symbol.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/util.h"
#include "hooks/core/elf_dynamic.h"

#define EXECUTABLE "/proc/self/exe"

struct search {
    const void *address;
    size_t to_skip;
    bool is_by_index;
    struct symbol_object found;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    uintptr_t offset = (uintptr_t)search->address - object->dlpi_addr;
    if (search->is_by_index ? search->to_skip-- > 0
                            : !dynamic_segment_at(object->dlpi_phdr, object->dlpi_phnum, offset))
        return 0;
    const Elf64_Phdr *first = dynamic_find_segment(object->dlpi_phdr, object->dlpi_phnum, PT_LOAD);
    search->found =
        (struct symbol_object){first ? (const void *)(object->dlpi_addr + first->p_vaddr) : NULL,
                               object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr, object->dlpi_name};
    return 1;
}

struct symbol_object symbol_object_at(const void *address)
{
    struct search search = {.address = address};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

struct symbol_object symbol_object_listed(size_t index)
{
    struct search search = {.is_by_index = true, .to_skip = index};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

bool symbol_is_in_hooks(const void *address)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __etext[] __attribute__((visibility("hidden")));
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)__etext;
}

/* pread() itself is a cancellation point. */
static bool read_at(int fd, void *data, size_t size, uint64_t offset)
{
    memset(data, 0, size);
    return syscall(SYS_pread64, fd, data, size, offset) == (long)size;
}

/* The path may lead to another file by now, after a rebuild or a chdir(). */
static bool is_the_loaded_file(int fd, const Elf64_Ehdr *header, const struct symbol_object *object)
{
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum != object->segment_count)
        return false;
    for (unsigned i = 0; i < object->segment_count; i++) {
        Elf64_Phdr segment;
        if (!read_at(fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment) ||
            memcmp(&segment, &object->segments[i], sizeof segment) != 0)
            return false;
    }
    return true;
}

static bool read_section(int fd, const Elf64_Ehdr *header, unsigned index, Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

static bool find_section(int fd, const Elf64_Ehdr *header, uint32_t type, Elf64_Shdr *section)
{
    for (unsigned index = 0; read_section(fd, header, index, section); index++)
        if (section->sh_type == type)
            return true;
    return false;
}

/* Returns where the function's name is in the string table, or 0. */
static uint32_t find_function(int fd, const Elf64_Shdr *table, uint64_t offset)
{
    Elf64_Sym symbols[128];
    uint64_t total = table->sh_size / sizeof *symbols;
    for (uint64_t first = 0; first < total; first += ARRAY_SIZE(symbols)) {
        size_t count = min_u64(ARRAY_SIZE(symbols), total - first);
        if (!read_at(fd, symbols, count * sizeof *symbols, table->sh_offset + first * sizeof *symbols))
            return 0;
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++)
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
                offset - symbol->st_value < symbol->st_size)
                return symbol->st_name;
    }
    return 0;
}

static bool read_name(int fd, const struct symbol_object *object, uint64_t offset, char *name, size_t size)
{
    Elf64_Ehdr header;
    Elf64_Shdr table;
    Elf64_Shdr strings;
    if (!read_at(fd, &header, sizeof header, 0) || !is_the_loaded_file(fd, &header, object) ||
        !(find_section(fd, &header, SHT_SYMTAB, &table) || find_section(fd, &header, SHT_DYNSYM, &table)) ||
        !read_section(fd, &header, table.sh_link, &strings))
        return false;
    uint32_t start = find_function(fd, &table, offset);
    size_t length = min_u64(size, excess(strings.sh_size, start));
    return start && read_at(fd, name, length, strings.sh_offset + start) && memchr(name, 0, length) && *name;
}

bool symbol_name(const void *address, char *name, size_t size)
{
    struct symbol_object object = symbol_object_at(address);
    int fd = object.start ? file_open(*object.path ? object.path : EXECUTABLE, O_RDONLY, 0) : -1;
    if (fd < 0)
        return false;
    bool found = read_name(fd, &object, (uintptr_t)address - object.base, name, size);
    file_close(fd);
    return found;
}

void symbol_location(const void *address, char *location, size_t size)
{
    struct symbol_object object = symbol_object_at(address);
    const char *path = object.start ? object.path : "[anonymous]";
    char executable[PATH_MAX] = "";
    if (!*path)
        path = readlink(EXECUTABLE, executable, sizeof executable - 1) > 0 ? executable : "[executable]";
    const char *slash = strrchr(path, '/');
    snprintf(location, size, "%s+0x%" PRIxPTR, slash ? slash + 1 : path, (uintptr_t)address - object.base);
}
