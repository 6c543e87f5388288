/* Reads one DWARF entry, and names the function that it describes. */
#ifndef ERGON_STACKS_SYMBOLS_DIE_H
#define ERGON_STACKS_SYMBOLS_DIE_H

#include "stacks/symbols/scopes.h"

/* Gives the entry at `address`, which may be NULL, in the same file as `other`. */
bool die_at(const Dwarf_Die *other, void *address, Dwarf_Die *result);

/* Returns 0 if it has no such attribute. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute);

/* The entry that declares a function, which lies where the source has it. All its copies share that. */
Dwarf_Die die_declaration(Dwarf_Die die);

/* Returns the unit in a skeleton's .dwo file, if there is one; or `unit` itself. */
Dwarf_Die die_split_unit(Dwarf_Die unit);

typedef const struct scopes *scopes_of_unit(void *context, Dwarf_Die *unit);

/* Returns it for free(), or NULL. */
char *die_function_name(Dwarf_Die *die, scopes_of_unit *scopes_of, void *context);

/* Whether that name is made from the source, so that the function's symbol may spell it otherwise. */
bool die_overrides_symbol(Dwarf_Die *die, const char *name);

#endif
