#include "stacks/hotspot/vm_layout.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define ENTRIES_MAX 4096
#define ENTRIES_AT_ONCE 64
#define NAME_SIZE 40

struct field_entry {
    uint64_t type;
    uint64_t name;
    uint64_t field_type;
    int32_t is_static;
    uint64_t offset;
    uint64_t address;
};

struct type_entry {
    uint64_t type;
    uint64_t superclass;
    int32_t flags[3];
    uint64_t size;
};

/* A row with no name is for its type's size. */
static const struct {
    enum vm_field field;
    const char *type;
    const char *name;
} rows[] = {
    {VM_HEAPS, "CodeCache", "_heaps"},
    {VM_ONLY_HEAP, "CodeCache", "_heap"},
    {VM_ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {VM_ARRAY_LENGTH, "GenericGrowableArray", "_len"},
    {VM_ARRAY_DATA, "GrowableArray<int>", "_data"},
    {VM_HEAP_MEMORY, "CodeHeap", "_memory"},
    {VM_HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {VM_HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size"},
    {VM_SPACE_START, "VirtualSpace", "_low_boundary"},
    {VM_SPACE_END, "VirtualSpace", "_high_boundary"},
    {VM_BLOCK_SIZE, "HeapBlock", ""},
    {VM_BLOCK_USED, "HeapBlock::Header", "_used"},
    {VM_BLOB_NAME, "CodeBlob", "_name"},
    {VM_BLOB_SIZE, "CodeBlob", "_size"},
    {VM_BLOB_FRAME_WORDS, "CodeBlob", "_frame_size"},
    {VM_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {VM_BLOB_CODE_ADDRESS, "CodeBlob", "_code_begin"},
    {VM_BLOB_CODE_OFFSET, "CodeBlob", "_code_offset"},
    {VM_BLOB_METHOD, "nmethod", "_method"},
    {VM_BLOB_METHOD, "CompiledMethod", "_method"},
    {VM_METHOD_CONSTANT_PART, "Method", "_constMethod"},
    {VM_METHOD_POOL, "ConstMethod", "_constants"},
    {VM_METHOD_NAME_INDEX, "ConstMethod", "_name_index"},
    {VM_POOL_SIZE, "ConstantPool", ""},
    {VM_POOL_CLASS, "ConstantPool", "_pool_holder"},
    {VM_CLASS_NAME, "Klass", "_name"},
    {VM_SYMBOL_LENGTH, "Symbol", "_length"},
    {VM_SYMBOL_BODY, "Symbol", "_body"},
};

struct reader {
    struct vm_layout *layout;
    struct target *target;
    const struct mapping *libjvm;
    uint32_t found;
    uint64_t type_address;
    char type[NAME_SIZE];
};

/* Returns the value of an exported variable, or 0. */
static uint64_t read_export(const struct reader *reader, Elf *elf, const char *wanted)
{
    uint64_t value = 0;
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && strcmp(name, wanted) == 0)
                target_read(reader->target, reader->libjvm->bias + symbol.st_value, &value, sizeof value);
        }
    }
    return value;
}

static void read_name(const struct reader *reader, uint64_t address, char name[NAME_SIZE])
{
    name[binary_read(reader->libjvm->binary, address - reader->libjvm->bias, name, NAME_SIZE - 1)] = '\0';
}

static void take(struct reader *reader, uint64_t type, uint64_t name_address, uint64_t value)
{
    if (type != reader->type_address)
        read_name(reader, reader->type_address = type, reader->type);
    char name[NAME_SIZE] = "";
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        if (strcmp(rows[i].type, reader->type) != 0)
            continue;
        if (name_address && !name[0])
            read_name(reader, name_address, name);
        if (strcmp(rows[i].name, name) == 0 && !name_address == !name[0]) {
            reader->layout->at[rows[i].field] = value;
            reader->found |= 1U << rows[i].field;
        }
    }
}

/* An entry with no type ends it. */
static void read_table(struct reader *reader, uint64_t address, bool has_fields)
{
    union {
        struct field_entry fields[ENTRIES_AT_ONCE];
        struct type_entry types[ENTRIES_AT_ONCE];
    } table;
    size_t size = has_fields ? sizeof table.fields : sizeof table.types;
    for (size_t i = 0; i < ENTRIES_MAX; i++) {
        const struct field_entry *field = &table.fields[i % ENTRIES_AT_ONCE];
        const struct type_entry *type = &table.types[i % ENTRIES_AT_ONCE];
        if (i % ENTRIES_AT_ONCE == 0)
            target_read(reader->target, address + i / ENTRIES_AT_ONCE * size, memset(&table, 0, sizeof table),
                        size);
        if (!(has_fields ? field->type : type->type))
            return;
        if (has_fields)
            take(reader, field->type, field->name, field->is_static ? field->address : field->offset);
        else
            take(reader, type->type, 0, type->size);
    }
}

bool vm_layout_read(struct vm_layout *layout, struct target *target, const struct mapping *libjvm)
{
    struct reader reader = {layout, target, libjvm, .found = 0};
    Elf *elf = libjvm->binary ? binary_open(libjvm->binary) : NULL;
    if (elf && read_export(&reader, elf, "gHotSpotVMStructEntryArrayStride") == sizeof(struct field_entry) &&
        read_export(&reader, elf, "gHotSpotVMTypeEntryArrayStride") == sizeof(struct type_entry)) {
        read_table(&reader, read_export(&reader, elf, "gHotSpotVMStructs"), true);
        read_table(&reader, read_export(&reader, elf, "gHotSpotVMTypes"), false);
    }
    elf_end(elf);
    uint32_t required = (1U << VM_REQUIRED_COUNT) - 1;
    return (reader.found & required) == required &&
           (layout->at[VM_BLOB_CODE_ADDRESS] || layout->at[VM_BLOB_CODE_OFFSET]);
}
