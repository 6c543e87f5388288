/* The bytes of a 32-bit shared library that holds nothing. A 32-bit program's loader prints an error unless
 * LD_PRELOAD leads to a file of its own class. Spelling it out saves needing a second toolchain. */
#include <elf.h>
#include <stddef.h>

#if defined(__x86_64__)
#define MACHINE EM_386
#define FLAGS 0
#else
#define MACHINE EM_ARM
#define FLAGS EF_ARM_EABI_VER5
#endif

#define PAGE 0x1000

struct image {
    Elf32_Ehdr header;
    Elf32_Phdr segments[3];
    Elf32_Dyn dynamic[6];
    Elf32_Sym symbols[1];
    Elf32_Word hash[4];
    char strings[4];
};

#define AT(member) offsetof(struct image, member)

__attribute__((used, section(".image"))) static const struct image image = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_DYN,
               .e_machine = MACHINE,
               .e_version = EV_CURRENT,
               .e_phoff = AT(segments),
               .e_flags = FLAGS,
               .e_ehsize = sizeof image.header,
               .e_phentsize = sizeof *image.segments,
               .e_phnum = sizeof image.segments / sizeof *image.segments},
    .segments = {{PT_LOAD, 0, 0, 0, sizeof image, sizeof image, PF_R | PF_W, PAGE},
                 {PT_DYNAMIC, AT(dynamic), AT(dynamic), AT(dynamic), sizeof image.dynamic,
                  sizeof image.dynamic, PF_R | PF_W, sizeof(Elf32_Word)},
                 /* Without it, the loader would make the stack executable. */
                 {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
    .dynamic = {{DT_HASH, {AT(hash)}},
                {DT_SYMTAB, {AT(symbols)}},
                {DT_SYMENT, {sizeof *image.symbols}},
                {DT_STRTAB, {AT(strings)}},
                {DT_STRSZ, {sizeof image.strings}}},
    .hash = {1, 1}, /* buckets and chains */
};
