#include "stacks/symbols/die.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "stacks/symbols/function_name.h"

#define REFERENCES_MAX 16

bool die_at(const Dwarf_Die *other, void *address, Dwarf_Die *result)
{
    return address && dwarf_die_addr_die(dwarf_cu_getdwarf(other->cu), address, result);
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, attribute, &(Dwarf_Attribute){0}), &number) ? 0 : number;
}

static const char *text_of_own(Dwarf_Die *die, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr(die, attribute, &(Dwarf_Attribute){0}));
}

static const char *text_of(Dwarf_Die *die, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}));
}

static const char *linkage_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    return name ? name : text_of(die, DW_AT_MIPS_linkage_name);
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < REFERENCES_MAX; i++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &target))
            break;
        die = target;
    }
    return die;
}

Dwarf_Die die_split_unit(Dwarf_Die unit)
{
    uint8_t type;
    if (dwarf_cu_info(unit.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) || type != DW_UT_skeleton)
        return unit;
    const char *name = text_of_own(&unit, DW_AT_dwo_name);
    name = name ? name : text_of_own(&unit, DW_AT_GNU_dwo_name);
    const char *directory = text_of_own(&unit, DW_AT_comp_dir);
    if (!name)
        return unit;
    /* libdw would wait for ever to open a pipe. */
    AUTO_FREE char *path = heap_format("%s/%s", name[0] != '/' && directory ? directory : "", name);
    struct stat status;
    Dwarf_Die split;
    if (stat(path, &status) || !S_ISREG(status.st_mode) ||
        dwarf_cu_info(unit.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.addr)
        return unit;
    return split;
}

/* Gives the unit of a declaration whose name needs its scopes. An OpenMP region has its symbol's name. */
static bool is_scoped(Dwarf_Die *declaration, const char *name, Dwarf_Die *unit)
{
    return dwarf_diecu(declaration, unit, NULL, NULL) && scopes_is_cpp(unit) &&
           !(name && strstr(name, "._omp_fn."));
}

/* GCC gives no linkage name to a C++ function that is local to its unit, as most lambdas are. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as REFERENCES_MAX */
static char *name_of(Dwarf_Die *die, int depth, scopes_of_unit *scopes_of, void *context)
{
    const char *name = !depth || dwarf_tag(die) == DW_TAG_subprogram ? linkage_name(die) : NULL;
    if (name)
        return function_name(name);
    name = text_of(die, DW_AT_name);
    Dwarf_Die declaration = die_declaration(*die);
    Dwarf_Die unit;
    if (!is_scoped(&declaration, name, &unit) || (!name && !depth))
        return name ? function_name(name) : NULL;
    char lambda[32];
    if (!name || text_starts_with(name, "<lambda")) {
        snprintf(lambda, sizeof lambda, "{lambda:%u}", (unsigned)die_number(&declaration, DW_AT_decl_line));
        name = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : lambda;
    }
    Dwarf_Die parent;
    char *whole = NULL;
    if (depth < REFERENCES_MAX &&
        die_at(&unit, scopes_parent(scopes_of(context, &unit), declaration.addr), &parent))
        whole = name_of(&parent, depth + 1, scopes_of, context);
    heap_append(&whole, "::", name);
    return function_name_from_source(whole);
}

char *die_function_name(Dwarf_Die *die, scopes_of_unit *scopes_of, void *context)
{
    return name_of(die, 0, scopes_of, context);
}

/* Clang's -gline-tables-only has only the last part of each name, and nothing else of a function. */
bool die_overrides_symbol(Dwarf_Die *die, const char *name)
{
    Dwarf_Die declaration = die_declaration(*die);
    return !linkage_name(die) && is_scoped(&declaration, name, &(Dwarf_Die){0}) &&
           (dwarf_hasattr(&declaration, DW_AT_decl_line) || strstr(name, "::"));
}
