/* libtorch has 300,000 functions, and a profile meets few of them. So they are chained by page and not
 * sorted, and a name is read only when it is needed. */
#include "stacks/symbols/symbol_table.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"
#include "stacks/binaries/elf_file.h"

#define BUCKET_SHIFT 12
#define SOURCES_MAX 4
#define ENTRIES_MAX ((1 << 27) - 1)

struct entry {
    uint32_t start; /* from the table's base */
    uint32_t size;
    uint32_t name;
    uint32_t next : 27; /* in its bucket, plus 1 */
    uint32_t source : 2;
    uint32_t is_ifunc : 1; /* it has its resolver's address */
    uint32_t reach : 2;    /* local, weak, global */
};

struct symbol_table {
    uint64_t base;
    uint64_t size;
    uint32_t largest;
    uint32_t *buckets;
    VECTOR(struct entry) entries;
    const Elf_Data *strings[SOURCES_MAX];
    uint32_t source_count;
};

struct symbol_table *symbol_table_new(Elf *elf)
{
    struct symbol_table *table = heap_zeroed(1, sizeof *table);
    uint64_t end = 0;
    table->base = UINT64_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            table->base = min_u64(table->base, segment.p_vaddr);
            end = max_u64(end, segment.p_vaddr + segment.p_memsz);
        }
    }
    table->size = min_u64(excess(end, table->base), UINT32_MAX);
    table->buckets = heap_zeroed((table->size >> BUCKET_SHIFT) + 1, sizeof *table->buckets);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    free(table->entries.items);
    free(table->buckets);
    free(table);
}

static const char *string_at(const Elf_Data *strings, uint32_t at)
{
    const char *text = strings->d_buf;
    return at < strings->d_size && text[at] && memchr(text + at, 0, strings->d_size - at) ? text + at : NULL;
}

static const char *name_of(const struct symbol_table *table, const struct entry *entry)
{
    return string_at(table->strings[entry->source], entry->name);
}

/* Assembly often leaves a function's type out. AArch64's $x and $d only mark code and data. */
static bool is_function(const Elf_Data *strings, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !symbol->st_name)
        return false;
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    const char *name = string_at(strings, symbol->st_name);
    return name && name[0] != '$' && name[0] != '.';
}

/* Neither a truncated file nor a copy from a process's memory has sections. The dynamic segment does not say
 * where the symbols end, but another of its tables starts there. */
static Elf_Data *dynamic_symbols(Elf *elf, Elf_Data **strings)
{
    GElf_Phdr segment;
    Elf_Data *entries = elf_file_segment(elf, PT_DYNAMIC, &segment)
                            ? elf_file_data_at(elf, segment.p_vaddr, segment.p_filesz, ELF_T_DYN)
                            : NULL;
    uint64_t values[DT_NUM] = {0};
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
        if ((uint64_t)entry.d_tag < DT_NUM)
            values[entry.d_tag] = entry.d_un.d_val;
    uint64_t size = UINT64_MAX;
    for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
        if ((entry.d_tag == DT_STRTAB || entry.d_tag == DT_VERSYM || entry.d_tag == DT_HASH ||
             entry.d_tag == DT_GNU_HASH || entry.d_tag == DT_RELA) &&
            entry.d_un.d_ptr > values[DT_SYMTAB])
            size = min_u64(size, entry.d_un.d_ptr - values[DT_SYMTAB]);
    *strings = elf_file_data_at(elf, values[DT_STRTAB], values[DT_STRSZ], ELF_T_BYTE);
    return elf_file_data_at(elf, values[DT_SYMTAB], size, ELF_T_SYM);
}

static Elf_Data *find_symbols(Elf *elf, uint32_t type, Elf_Data **strings)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            *strings = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
            return elf_getdata(section, NULL);
        }
    }
    return type == SHT_DYNSYM ? dynamic_symbols(elf, strings) : NULL;
}

bool symbol_table_add(struct symbol_table *table, Elf *elf, uint32_t type)
{
    Elf_Data *strings = NULL;
    Elf_Data *data = find_symbols(elf, type, &strings);
    if (!data || !strings || !strings->d_buf || table->source_count == SOURCES_MAX)
        return false;
    table->strings[table->source_count] = strings;
    size_t before = table->entries.count;
    /* gelf_getsym() takes a lock for each symbol. */
    bool is_native = gelf_getclass(elf) == ELFCLASS64 && data->d_type == ELF_T_SYM && data->d_buf;
    size_t count =
        min_u64(data->d_size / (gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT) ?: 1), ENTRIES_MAX - before);
    if (before + count > table->entries.capacity) { /* untouched room costs nothing */
        table->entries.capacity = before + count;
        table->entries.items =
            heap_checked(reallocarray(table->entries.items, before + count, sizeof(struct entry)));
    }
    GElf_Sym symbol;
    for (size_t i = 1; i < count; i++) {
        if (is_native)
            memcpy(&symbol, (const char *)data->d_buf + i * sizeof symbol, sizeof symbol);
        else if (!gelf_getsym(data, (int)i, &symbol))
            break;
        uint64_t start = symbol.st_value - table->base;
        if (start >= table->size || !is_function(strings, &symbol))
            continue;
        int binding = GELF_ST_BIND(symbol.st_info);
        uint32_t *bucket = &table->buckets[start >> BUCKET_SHIFT];
        struct entry *entry = VECTOR_PUSH(&table->entries);
        *entry = (struct entry){
            .start = (uint32_t)start,
            .size = (uint32_t)min_u64(symbol.st_size, table->size - start),
            .name = symbol.st_name,
            .next = *bucket,
            .source = table->source_count,
            .is_ifunc = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
            .reach = (binding != STB_LOCAL) + (binding == STB_GLOBAL),
        };
        *bucket = (uint32_t)table->entries.count;
        table->largest = (uint32_t)max_u64(table->largest, entry->size);
    }
    elf_file_release_pages(elf);
    table->source_count++;
    return table->entries.count > before;
}

/* The name that a programmer calls: malloc, not __libc_malloc; write, not __write; free, not cfree. */
static bool is_better_alias(const struct symbol_table *table, const struct entry *a, const struct entry *b)
{
    const char *names[] = {name_of(table, a), name_of(table, b)};
    if (!names[0] || !names[1])
        return names[0];
    long order = b->is_ifunc - a->is_ifunc;
    order = order ? order : !a->reach - !b->reach;
    order = order ? order : (long)strspn(names[0], "_") - (long)strspn(names[1], "_");
    order = order ? order : b->reach - a->reach;
    order = order ? order : (long)strcspn(names[0], "@") - (long)strcspn(names[1], "@");
    return (order ? order : strcmp(names[0], names[1])) < 0;
}

static void keep_nearer(const struct symbol_table *table, const struct entry **best,
                        const struct entry *entry)
{
    if (!*best || entry->start > (*best)->start ||
        (entry->start == (*best)->start && is_better_alias(table, entry, *best)))
        *best = entry;
}

static struct symbol symbol_of(const struct symbol_table *table, const struct entry *entry)
{
    return entry ? (struct symbol){name_of(table, entry), table->base + entry->start} : (struct symbol){0};
}

struct symbol symbol_table_find(const struct symbol_table *table, uint64_t address, struct symbol *unsized)
{
    uint64_t at = address - table->base;
    const struct entry *covering = NULL;
    const struct entry *label = NULL;
    uint64_t ended = 0; /* the latest end of a symbol before the address */
    for (uint64_t page = at < table->size ? (at >> BUCKET_SHIFT) + 1 : 0; page && !covering; page--) {
        if ((ended || label) && excess(at, page << BUCKET_SHIFT) >= table->largest)
            break;
        for (uint32_t next = table->buckets[page - 1]; next;) {
            const struct entry *entry = &table->entries.items[next - 1];
            next = entry->next;
            if (entry->start > at)
                continue;
            if (!entry->size)
                keep_nearer(table, &label, entry);
            else if (at - entry->start < entry->size)
                keep_nearer(table, &covering, entry);
            else
                ended = max_u64(ended, entry->start + entry->size);
        }
    }
    *unsized = symbol_of(table, label && !covering && label->start >= ended ? label : NULL);
    return symbol_of(table, covering);
}
