#include "probe/api/copies.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#include "probe/link/image.h"

#define NOTE_OWNER "ergon"
#define NOTE_TYPE 1

#define ENTRY_POINT_VALUE(name) .name = ergon_##name,

struct copy copies_own = {.size = sizeof(struct copy),
                          .may_record = &ergon_may_record,
                          .stay_loaded = image_stay_loaded,
                          EACH_ENTRY_POINT(ENTRY_POINT_VALUE)};

/* Copies find each other by an ELF note that holds the distance to `copies_own`. A symbol would not do: a
 * program exports none, and a library that is opened with RTLD_LOCAL shows none. */
struct note {
    ElfW(Nhdr) header;
    char owner[8];
    int32_t distance;
};

__asm__(".pushsection .note.ergon, \"a\", %note\n"
        ".balign 4\n"
        ".long 6, 4, 1\n"
        ".asciz \"" NOTE_OWNER "\"\n"
        ".balign 4\n"
        ".long copies_own - .\n"
        ".popsection");

static const struct copy *copy_in_notes(const char *notes, size_t size, size_t alignment)
{
    size_t mask = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(struct note) <= size;) {
        const struct note *note = (const void *)(notes + at);
        if (note->header.n_type == NOTE_TYPE && note->header.n_namesz == sizeof NOTE_OWNER &&
            memcmp(note->owner, NOTE_OWNER, sizeof NOTE_OWNER) == 0)
            return (const void *)((uintptr_t)&note->distance + (uintptr_t)(intptr_t)note->distance);
        at = (at + sizeof note->header + note->header.n_namesz + mask) & ~mask;
        at = (at + note->header.n_descsz + mask) & ~mask;
    }
    return NULL;
}

/* Tools that rewrite ELF files have left note segments outside every mapping. */
static bool is_mapped(const struct dl_phdr_info *file, const ElfW(Phdr) * notes)
{
    for (const ElfW(Phdr) *load = file->dlpi_phdr; load < file->dlpi_phdr + file->dlpi_phnum; load++)
        if (load->p_type == PT_LOAD && (load->p_flags & PF_R) && notes->p_vaddr >= load->p_vaddr &&
            notes->p_vaddr + notes->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}

static int find_leader(struct dl_phdr_info *file, size_t size, void *result)
{
    (void)size;
    for (const ElfW(Phdr) *notes = file->dlpi_phdr; notes < file->dlpi_phdr + file->dlpi_phnum; notes++) {
        if (notes->p_type != PT_NOTE || !is_mapped(file, notes))
            continue;
        const char *bytes = (const char *)(file->dlpi_addr + notes->p_vaddr);
        const struct copy *copy = copy_in_notes(bytes, notes->p_filesz, notes->p_align);
        if (copy && copy->leader == copy) {
            *(const struct copy **)result = copy;
            return 1;
        }
    }
    return 0;
}

static int elect(struct dl_phdr_info *file, size_t size, void *unused)
{
    (void)file, (void)size, (void)unused;
    const struct copy *leader = &copies_own;
    dl_iterate_phdr(find_leader, &leader);
    copies_own.leader = leader;
    return 1;
}

const struct copy *copies_elect(void)
{
    /* glibc holds a lock around the callback, which keeps two copies from both taking the lead. */
    if (!dl_iterate_phdr(elect, NULL))
        copies_own.leader = &copies_own;
    return copies_own.leader;
}

void copies_settle(void)
{
    int saved_errno = errno;
    const struct copy *leader = copies_other();
    bool is_recording = ergon_active();
    if (leader) {
        leader->stay_loaded();
        __atomic_store_n(&ergon_may_record, __atomic_load_n(leader->may_record, __ATOMIC_RELAXED),
                         __ATOMIC_RELAXED);
        if (is_recording)
            image_touch();
    } else if (is_recording) {
        image_stay_loaded();
    }
    errno = saved_errno;
}
