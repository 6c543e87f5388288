#include "stacks/python/interpreter.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

/* 3.10 does not say its version, but it is the only release that has Py_NewRef and lacks Py_Version. */
#define VERSION_3_10 0x030a00f0
#define VERSION_3_12 0x030c00f0

bool interpreter_is_likely(const char *file_name)
{
    return text_starts_with(file_name, "python") || text_starts_with(file_name, "libpython");
}

/* From 3.10, _PyRuntime has a section to itself, which spares reading the symbols of every library. */
static Elf_Scn *find_runtime(Elf *elf, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && strcmp(name, ".PyRuntime") == 0)
            return section;
    }
    return NULL;
}

static uint32_t read_number(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    uint32_t number = 0;
    Elf_Data *data = NULL;
    if (gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header))
        data = elf_getdata_rawchunk(elf, (int64_t)(header.sh_offset + symbol->st_value - header.sh_addr),
                                    sizeof number, ELF_T_BYTE);
    if (data)
        memcpy(&number, data->d_buf, sizeof number);
    return number;
}

static void read_symbols(struct interpreter *interpreter, Elf *elf, Elf_Scn *table, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(table, NULL);
    bool is_embedded = !interpreter_is_likely(interpreter->binary->name);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || symbol.st_shndx == SHN_UNDEF)
            continue;
        if (strcmp(name, "_PyEval_EvalFrameDefault") == 0 || strcmp(name, "PyEval_EvalFrameEx") == 0) {
            if (name[0] == '_' || !interpreter->eval_end) {
                interpreter->eval_start = symbol.st_value;
                interpreter->eval_end = symbol.st_value + symbol.st_size;
            }
        } else if (strcmp(name, "_PyEval_FrameClearAndPop") == 0 ||
                   strcmp(name, "_PyEvalFrameClearAndPop") == 0) {
            interpreter->clear_start = symbol.st_value;
            interpreter->clear_end = symbol.st_value + symbol.st_size;
        } else if (strcmp(name, "Py_Version") == 0) {
            interpreter->version = read_number(elf, &symbol);
        } else if (strcmp(name, "Py_NewRef") == 0 && !interpreter->version) {
            interpreter->version = VERSION_3_10;
        }
        if (is_embedded && symbol.st_info == GELF_ST_INFO(STB_GLOBAL, STT_FUNC))
            *VECTOR_PUSH(&interpreter->functions) =
                (struct global_function){symbol.st_value, symbol.st_value + symbol.st_size,
                                         .is_pythons = text_starts_with(name + (name[0] == '_'), "Py")};
    }
}

static int by_start(const void *left, const void *right)
{
    const struct global_function *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_symbol_tables(struct interpreter *interpreter, Elf *elf)
{
    GElf_Shdr header;
    /* An exported symbol is in both tables, and the full one is ten times as long. 3.12 does not export the
     * function that clears a frame. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_DYNSYM ||
             (header.sh_type == SHT_SYMTAB && (!interpreter->eval_end || interpreter->functions.count ||
                                               interpreter->version >> 16 == VERSION_3_12 >> 16))))
            read_symbols(interpreter, elf, section, &header);
    if (interpreter->functions.count)
        qsort(interpreter->functions.items, interpreter->functions.count, sizeof(struct global_function),
              by_start);
}

struct interpreter *interpreter_find(struct binary *binary)
{
    Elf *elf = binary_open(binary);
    if (!elf)
        return NULL;
    GElf_Shdr header;
    Elf_Scn *runtime = find_runtime(elf, &header);
    struct interpreter found = {.binary = binary};
    if (runtime || interpreter_is_likely(binary->name))
        read_symbol_tables(&found, elf);
    Elf_Data *data = runtime ? elf_rawdata(runtime, NULL) : NULL;
    if (data && data->d_buf) {
        found.runtime = header.sh_addr;
        found.version = python_layout_version(data->d_buf, data->d_size) ?: found.version;
        found.is_known = python_layout_init(&found.layout, found.version, data->d_buf, data->d_size);
    }
    elf_end(elf);
    return runtime || found.eval_end ? memcpy(heap_zeroed(1, sizeof found), &found, sizeof found) : NULL;
}

void interpreter_free(struct interpreter *interpreter)
{
    if (interpreter)
        free(interpreter->functions.items);
    free(interpreter);
}

bool interpreter_owns(const struct interpreter *interpreter, uint64_t address)
{
    const struct global_function *functions = interpreter->functions.items;
    size_t count = interpreter->functions.count;
    size_t after = PARTITION_POINT(i, count, functions[i].start <= address);
    if (after && address < functions[after - 1].end)
        return functions[after - 1].is_pythons;
    /* A static function lies among the global ones of its library. */
    return (!after || functions[after - 1].is_pythons) && (after == count || functions[after].is_pythons);
}
