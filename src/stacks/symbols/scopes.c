#include "stacks/symbols/scopes.h"

#include <dwarf.h>
#include <stdlib.h>

#define NESTING_MAX 1024

struct container {
    char *die;
    const char *end;
    uint32_t parent; /* plus 1 */
};

/* What an entry passes on to its children. */
struct level {
    uint32_t container; /* plus 1 */
    uint32_t depth;     /* of a function inlined here; 0 outside code */
};

bool scopes_is_cpp(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    /* dwz's partial units have no language. */
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           dwarf_tag(unit) == DW_TAG_partial_unit;
}

/* Returns whether the entry is a part of the names inside it. */
static bool visit(struct scopes *scopes, Dwarf_Die *die, struct level *level)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        if (dwarf_hasattr(die, DW_AT_declaration))
            return false;
        level->depth = address_ranges_add(&scopes->functions, die, 0);
        return true;
    case DW_TAG_inlined_subroutine:
        if (level->depth && level->depth < INLINE_DEPTH_MAX)
            address_ranges_add(&scopes->functions, die, level->depth++);
        return false;
    case DW_TAG_namespace:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

/* It reads the entries in the order in which they are stored. Asking for the sibling of one with children
 * would read those again, since only GCC says where they end. */
void scopes_read(struct scopes *scopes, Dwarf_Die *unit)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
    bool keeps_containers = scopes_is_cpp(unit);
    struct level levels[NESTING_MAX];
    levels[0] = (struct level){0};
    size_t top = 0;
    Dwarf_Die die;
    for (bool has_more = !dwarf_child(unit, &die); has_more;) {
        struct level level = levels[top];
        bool is_container = visit(scopes, &die, &level);
        Dwarf_Die next = {0};
        if (top + 1 < NESTING_MAX && !dwarf_child(&die, &next)) {
            if (is_container && keeps_containers) {
                *VECTOR_PUSH(&scopes->containers) = (struct container){die.addr, die.addr, level.container};
                level.container = (uint32_t)scopes->containers.count;
            }
            levels[++top] = level;
            die = next;
            continue;
        }
        int status = dwarf_siblingof(&die, &next);
        /* A zero byte ends each list of children. */
        while (status > 0 && top && next.addr) {
            if (levels[top].container != levels[top - 1].container)
                scopes->containers.items[levels[top].container - 1].end = next.addr;
            top--;
            if (!dwarf_die_addr_die(dwarf, (char *)next.addr + 1, &next) || next.cu != unit->cu)
                break;
            status = !*(const char *)next.addr;
        }
        has_more = !status && (char *)next.addr > (char *)die.addr;
        die = next;
    }
    address_ranges_sort(&scopes->functions);
}

void scopes_free(struct scopes *scopes)
{
    free(scopes->functions.items);
    free(scopes->containers.items);
}

size_t scopes_bytes(const struct scopes *scopes)
{
    return scopes->functions.capacity * sizeof(struct address_range) +
           scopes->containers.capacity * sizeof(struct container);
}

size_t scopes_find(const struct scopes *scopes, uint64_t address, void *dies[INLINE_DEPTH_MAX])
{
    size_t count = 0;
    const struct address_range *range = NULL;
    for (size_t i = address_ranges_before(&scopes->functions, address); i-- && (!range || range->depth);) {
        range = &scopes->functions.items[i];
        if (address - range->start >= range->size)
            continue;
        while (count <= range->depth)
            dies[count++] = NULL;
        if (!dies[range->depth])
            dies[range->depth] = range->die;
    }
    /* A compiler may give an inlined function code that it left out of the caller. */
    size_t kept = 0;
    for (size_t i = 0; i < count && dies[0]; i++)
        if (dies[i])
            dies[kept++] = dies[i];
    return kept;
}

void *scopes_parent(const struct scopes *scopes, const void *die)
{
    const struct container *all = scopes->containers.items;
    size_t low = PARTITION_POINT(i, scopes->containers.count, all[i].die < (const char *)die);
    while (low && all[low - 1].end < (const char *)die)
        low = all[low - 1].parent;
    return low ? all[low - 1].die : NULL;
}
