#include "stacks/symbols/binary_names.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "stacks/binaries/elf_file.h"
#include "stacks/binaries/function_bounds.h"
#include "stacks/symbols/debug_file.h"
#include "stacks/symbols/function_name.h"
#include "stacks/symbols/plt.h"

static void take_debug_file(struct binary_names *names, Elf *debug, const char *path)
{
    if (!debug)
        return;
    names->debug = debug;
    names->debug_path = heap_copy(path, PATH_MAX);
    names->has_symtab = names->has_symtab || symbol_table_add(names->table, debug, SHT_SYMTAB);
}

static void add_exported(struct binary_names *names)
{
    names->has_exported = true;
    symbol_table_add(names->table, names->elf, SHT_DYNSYM);
}

void binary_names_open(struct binary_names *names, struct binary *binary)
{
    Elf *elf = binary_open(binary);
    *names = (struct binary_names){binary, elf, .table = symbol_table_new(elf)};
    names->has_symtab = symbol_table_add(names->table, elf, SHT_SYMTAB);
    char path[PATH_MAX];
    if (elf && !(names->has_symtab && elf_file_debug_section(elf, "info")))
        take_debug_file(names, debug_file_find(binary, elf, path), path);
    if (!names->has_symtab)
        names->embedded = debug_file_embedded(elf);
    names->has_symtab |= symbol_table_add(names->table, names->embedded, SHT_SYMTAB);
    if (!names->has_symtab || names->embedded)
        add_exported(names);
}

void binary_names_close(struct binary_names *names)
{
    symbol_table_free(names->table);
    elf_end(names->embedded);
    elf_end(names->debug);
    elf_end(names->elf);
    free(names->debug_path);
    map_free(&names->numbers);
    string_set_free(&names->texts);
}

void binary_names_download(struct binary_names *names)
{
    char path[PATH_MAX];
    if (names->elf && !names->debug)
        take_debug_file(names, debug_file_download(names->elf, path), path);
}

static const char *name_symbol(struct binary_names *names, struct symbol symbol)
{
    uint32_t number = map_get(&names->numbers, symbol.start);
    if (!number) {
        AUTO_FREE char *name = function_name(symbol.name);
        number = string_set_add(&names->texts, name) + 1;
        map_put(&names->numbers, symbol.start, number);
    }
    return names->texts.strings.items[number - 1];
}

static const char *name_plt_entry(struct binary_names *names, const char *target)
{
    AUTO_FREE char *name = function_name(target);
    heap_append(&name, "", "@plt");
    return string_set_keep(&names->texts, name);
}

const char *binary_names_find(struct binary_names *names, uint64_t address, uint64_t *start)
{
    struct symbol unsized;
    struct symbol symbol = symbol_table_find(names->table, address, &unsized);
    const char *target = NULL;
    /* mold gives PLT entries symbols of its own. */
    bool is_plt = plt_find(names->elf, names->table, address, &target);
    if (target)
        return name_plt_entry(names, target);
    if (symbol.name)
        return name_symbol(names, symbol);
    /* Even a .symtab may have lost the exported functions to strip's --keep-symbol or --retain-symbols-file.
     */
    if (!names->has_exported) {
        add_exported(names);
        if ((symbol = symbol_table_find(names->table, address, &unsized)).name)
            return name_symbol(names, symbol);
    }
    struct function_bounds before = function_bounds_before(names->binary, names->elf, address);
    bool is_inside = address < before.end;
    GElf_Shdr section = {0};
    if (!elf_file_section_at(names->elf, address, &section))
        section.sh_addr = 0;
    /* A symbol with no size ends with its section, or where another function starts or it itself ends. */
    if (unsized.name && !is_plt && unsized.start >= section.sh_addr &&
        unsized.start >= (is_inside ? before.start : before.end))
        return name_symbol(names, unsized);
    /* No package has the names of its inner functions, and it says enough of them that they are there. */
    if (!strcmp(names->binary->path, "[vdso]"))
        return names->binary->path;
    /* Code that .eh_frame leaves out is one function from the end of the last that it has. */
    *start = is_inside ? before.start : before.end ? max_u64(before.end, section.sh_addr) : address;
    return NULL;
}
