/* From a symbol to the name that a table shows. */
#ifndef ERGON_STACKS_SYMBOLS_FUNCTION_NAME_H
#define ERGON_STACKS_SYMBOLS_FUNCTION_NAME_H

/* Returns it for free(): demangled, and without version, clone suffix, parameters, return type or hash.
 * A long name loses its deepest template arguments. */
char *function_name(const char *symbol);

/* The same for a C++ name as the source has it. It takes `name`, which is from malloc(). */
char *function_name_from_source(char *name);

#endif
