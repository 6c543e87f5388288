#include "stacks/symbols/debug_info.h"

#include <dwarf.h>
#include <stdlib.h>

#include "stacks/binaries/elf_file.h"
#include "stacks/symbols/debug_file.h"
#include "stacks/symbols/die.h"
#include "stacks/symbols/line_table.h"

#define INFLATE_NS_PER_BYTE 6
#define LINES_NS_PER_BYTE 30
#define LIBDW_BYTES_PER_ROW 72
#define LIBDW_ROWS_MAX 100000
#define HUGE_LINE_PROGRAM_BYTES (1 << 20) /* libdw takes 25 times as much */
#define OVERLAPS_MAX 16

struct unit {
    bool has_lines;
    bool has_scopes;
    struct line_table lines;
    struct scopes scopes;
};

struct debug_info {
    bool is_thorough;
    Dwarf *dwarf;
    Dwarf *shared; /* dwz's */
    /* libdw frees a unit's lines only with the handle, so they are read through one that is often closed. */
    Dwarf *line_reader;
    size_t rows_in_reader;
    address_ranges unit_ranges; /* .debug_aranges will not do: Clang and rustc leave their units out */
    struct map unit_numbers;    /* by Dwarf_CU */
    VECTOR(struct unit *) units;
    struct map names; /* by entry: the number in `texts`, plus 1 */
    struct string_set texts;
    size_t bytes;
    size_t largest_bytes;
};

static uint64_t section_bytes(Elf *elf, const char *name, uint64_t *compressed)
{
    Elf_Scn *section = elf_file_debug_section(elf, name);
    GElf_Shdr header;
    GElf_Chdr inflated;
    if (!gelf_getshdr(section, &header))
        return 0;
    if (!(header.sh_flags & SHF_COMPRESSED) || !gelf_getchdr(section, &inflated))
        return header.sh_size;
    *compressed += inflated.ch_size;
    return inflated.ch_size;
}

struct debug_cost debug_info_cost(Elf *elf)
{
    uint64_t compressed = 0;
    uint64_t info = section_bytes(elf, "info", &compressed);
    uint64_t lines = section_bytes(elf, "line", &compressed);
    uint64_t rest = section_bytes(elf, "str", &compressed) + section_bytes(elf, "abbrev", &compressed);
    if (!info)
        return (struct debug_cost){0};
    return (struct debug_cost){info + lines + rest, compressed,
                               compressed * INFLATE_NS_PER_BYTE + lines * LINES_NS_PER_BYTE};
}

static void hide(Elf_Scn *section)
{
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
}

static Dwarf *open_dwarf(Elf *elf, Dwarf *shared)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (dwarf && shared)
        dwarf_setalt(dwarf, shared);
    return dwarf;
}

struct debug_info *debug_info_new(const struct binary *binary, Elf *elf, const char *path, bool is_thorough)
{
    /* libdw decompresses every section that it knows at the start. */
    static const char *const unused[] = {"loc",      "loclists", "macro", "macinfo",
                                         "pubnames", "aranges",  "frame"};
    for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
        hide(elf_file_debug_section(elf, unused[i]));
    Dwarf *first = open_dwarf(elf, NULL);
    Elf *shared = debug_file_find_shared(binary, first, path);
    dwarf_end(first);
    /* Left to itself, libdw would take any file of that name. */
    hide(elf_file_section(elf, ".gnu_debugaltlink"));
    struct debug_info *info = heap_zeroed(1, sizeof *info);
    info->is_thorough = is_thorough;
    if (!(info->shared = open_dwarf(shared, NULL)))
        elf_end(shared);
    Dwarf *dwarf = info->dwarf = open_dwarf(elf, info->shared);
    if (!dwarf) {
        debug_info_free(info);
        return NULL;
    }
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    for (size_t i = 1; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL); i++) {
        if (die.addr)
            address_ranges_add(&info->unit_ranges, &die, 0);
        if (i % 64 == 0)
            elf_file_release_pages(elf);
    }
    address_ranges_sort(&info->unit_ranges);
    return info;
}

static void close_line_reader(struct debug_info *info)
{
    dwarf_end(info->line_reader);
    info->line_reader = NULL;
    info->rows_in_reader = 0;
}

void debug_info_forget(struct debug_info *info)
{
    VECTOR_EACH(unit, &info->units) {
        line_table_free(&(*unit)->lines);
        scopes_free(&(*unit)->scopes);
        **unit = (struct unit){0};
    }
    close_line_reader(info);
    info->bytes = info->largest_bytes = 0;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    debug_info_forget(info);
    VECTOR_EACH(unit, &info->units)
        free(*unit);
    Elf *shared = dwarf_getelf(info->shared);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    elf_end(shared);
    free(info->unit_ranges.items);
    free(info->units.items);
    map_free(&info->unit_numbers);
    map_free(&info->names);
    string_set_free(&info->texts);
    free(info);
}

size_t debug_info_bytes(const struct debug_info *info)
{
    return info->bytes - info->largest_bytes + info->rows_in_reader * LIBDW_BYTES_PER_ROW;
}

void debug_info_release_pages(struct debug_info *info)
{
    elf_file_release_pages(dwarf_getelf(info->shared));
}

static struct unit *unit_of(struct debug_info *info, const Dwarf_Die *die)
{
    struct unit **unit = VECTOR_AT(&info->units, map_number(&info->unit_numbers, (uintptr_t)die->cu));
    if (!*unit)
        *unit = heap_zeroed(1, sizeof **unit);
    return *unit;
}

static void count_bytes(struct debug_info *info, const struct unit *unit, size_t more)
{
    info->bytes += more;
    info->largest_bytes =
        max_u64(info->largest_bytes, line_table_bytes(&unit->lines) + scopes_bytes(&unit->scopes));
}

static uint32_t line_program_bytes(struct debug_info *info, Dwarf_Die *root)
{
    Elf_Data *programs = elf_getdata(elf_file_debug_section(dwarf_getelf(info->dwarf), "line"), NULL);
    return elf_file_word_at(programs, die_number(root, DW_AT_stmt_list));
}

static const struct line_table *lines_of(struct debug_info *info, Dwarf_Die *root)
{
    struct unit *unit = unit_of(info, root);
    if (unit->has_lines)
        return &unit->lines;
    unit->has_lines = true;
    if (!info->is_thorough && line_program_bytes(info, root) > HUGE_LINE_PROGRAM_BYTES)
        return &unit->lines;
    if (!info->line_reader)
        info->line_reader = open_dwarf(dwarf_getelf(info->dwarf), info->shared);
    Dwarf_Die copy;
    if (dwarf_offdie(info->line_reader, dwarf_dieoffset(root), &copy))
        info->rows_in_reader += line_table_read(&unit->lines, &copy, &info->texts);
    if (info->rows_in_reader > LIBDW_ROWS_MAX)
        close_line_reader(info);
    count_bytes(info, unit, line_table_bytes(&unit->lines));
    return &unit->lines;
}

static const struct scopes *scopes_of(void *context, Dwarf_Die *root)
{
    struct debug_info *info = context;
    struct unit *unit = unit_of(info, root);
    if (!unit->has_scopes) {
        unit->has_scopes = true;
        scopes_read(&unit->scopes, root);
        count_bytes(info, unit, scopes_bytes(&unit->scopes));
        elf_file_release_pages(dwarf_getelf(dwarf_cu_getdwarf(root->cu)));
    }
    return &unit->scopes;
}

static void name_frame(struct debug_info *info, Dwarf_Die *die, struct source_frame *frame)
{
    Dwarf_Die declaration = die_declaration(*die);
    uint32_t number = map_get(&info->names, (uintptr_t)declaration.addr);
    if (!number) {
        AUTO_FREE char *name = die_function_name(die, scopes_of, info);
        if (!name)
            return;
        number = string_set_add(&info->texts, name) + 1;
        map_put(&info->names, (uintptr_t)declaration.addr, number);
    }
    frame->function = info->texts.strings.items[number - 1];
    frame->overrides_symbol = die_overrides_symbol(die, frame->function);
}

static bool find_unit(struct debug_info *info, uint64_t address, Dwarf_Die *root)
{
    size_t end = address_ranges_before(&info->unit_ranges, address);
    for (size_t i = end; i-- > excess(end, OVERLAPS_MAX);) {
        const struct address_range *range = &info->unit_ranges.items[i];
        if (address - range->start < range->size)
            return dwarf_die_addr_die(info->dwarf, range->die, root);
    }
    return false;
}

static struct source_frame frame_at(const struct line_table *lines, uint64_t file, uint64_t line)
{
    if (!line || file >= lines->files.count || !lines->files.items[file])
        return (struct source_frame){0};
    return (struct source_frame){.file = lines->files.items[file], .line = (uint32_t)line};
}

size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct source_frame frames[INLINE_DEPTH_MAX])
{
    frames[0] = (struct source_frame){0};
    Dwarf_Die root;
    if (!find_unit(info, address, &root))
        return 1;
    const struct line_table *lines = lines_of(info, &root);
    uint64_t file;
    uint32_t line = line_table_look_up(lines, address, &file);
    frames[0] = frame_at(lines, file, line);
    if (!info->is_thorough)
        return 1;
    root = die_split_unit(root);
    void *dies[INLINE_DEPTH_MAX];
    size_t count = scopes_find(scopes_of(info, &root), address, dies);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die die;
        if (!die_at(&root, dies[count - 1 - i], &die))
            return i + 1;
        name_frame(info, &die, &frames[i]);
        if (i + 1 < count)
            frames[i + 1] =
                frame_at(lines, die_number(&die, DW_AT_call_file), die_number(&die, DW_AT_call_line));
    }
    return max_u64(count, 1);
}
