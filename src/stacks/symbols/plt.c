/* Linkers order and size their entries differently, but each entry jumps through a slot of the GOT, and that
 * slot's relocation names the function. */
#include "stacks/symbols/plt.h"

#include <string.h>

#include "base/text.h"
#include "stacks/binaries/elf_file.h"

/* An entry has 8 or 16 bytes: [endbr64] [mov $INDEX,%r11d] [bnd] jmp *SLOT(%rip). */
static uint64_t x86_slot(const Elf_Data *code, uint64_t base, uint64_t offset)
{
    for (uint64_t size = 8; size <= 16; size *= 2) {
        uint64_t at = offset & -size;
        at += elf_file_word_at(code, at) == 0xfa1e0ff3 ? 4 : 0;
        at += (elf_file_word_at(code, at) & 0xffff) == 0xbb41 ? 6 : 0;
        at += (elf_file_word_at(code, at) & 0xff) == 0xf2;
        if ((elf_file_word_at(code, at) & 0xffff) == 0x25ff)
            return base + at + 6 + (uint64_t)(int32_t)elf_file_word_at(code, at + 2);
    }
    return 0;
}

/* [bti c]; adrp x16, SLOT; ldr x17, [x16, :lo12:SLOT]; add x16, ...; [autia1716]; br x17. */
static uint64_t aarch64_slot(const Elf_Data *code, uint64_t base, uint64_t offset)
{
    uint64_t at = (offset & -4ULL) + (elf_file_word_at(code, offset & -4ULL) == 0xd503245f ? 4 : 0);
    for (int i = 0; i < 5; i++, at -= 4) {
        uint32_t adrp = elf_file_word_at(code, at);
        uint32_t ldr = elf_file_word_at(code, at + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        pages = (pages ^ 1 << 20) - (1 << 20);
        return ((base + at) & -4096ULL) + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
    }
    return 0;
}

static const char *name_relocation(Elf *elf, const struct symbol_table *table, size_t symbols,
                                   const Elf64_Rela *relocation)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    /* The addend is an IFUNC's resolver, whose symbol has the function's name. */
    if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
        return symbol_table_find(table, (uint64_t)relocation->r_addend, &(struct symbol){0}).name;
    Elf_Scn *section = elf_getscn(elf, symbols);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(section, &header) ||
        !gelf_getsym(elf_getdata(section, NULL), (int)ELF64_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return symbol.st_name ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
}

/* It looks from the end, since the many relocations of data come first. */
static const char *name_slot(Elf *elf, const struct symbol_table *table, uint64_t slot)
{
    size_t index = 0;
    for (elf_getshdrnum(elf, &index); index--;) {
        Elf_Scn *section = elf_getscn(elf, index);
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || header->sh_type != SHT_RELA || !(header->sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        if (!data || data->d_type != ELF_T_RELA)
            continue;
        const Elf64_Rela *relocations = data->d_buf;
        for (size_t i = data->d_size / sizeof *relocations; i--;)
            if (relocations[i].r_offset == slot)
                return name_relocation(elf, table, header->sh_link, &relocations[i]);
    }
    return NULL;
}

bool plt_find(Elf *elf, const struct symbol_table *table, uint64_t address, const char **target)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section_at(elf, address, &header);
    const char *name = section ? elf_file_section_name(elf, &header) : "";
    if (!text_starts_with(name, ".plt") && strcmp(name, ".iplt") != 0)
        return false;
    const Elf64_Ehdr *file = elf64_getehdr(elf);
    const Elf_Data *code = elf_getdata(section, NULL);
    uint64_t slot = 0;
    if (file)
        slot = (file->e_machine == EM_AARCH64 ? aarch64_slot : x86_slot)(code, header.sh_addr,
                                                                         address - header.sh_addr);
    *target = slot ? name_slot(elf, table, slot) : NULL;
    return true;
}
