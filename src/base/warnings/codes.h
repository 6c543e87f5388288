/* A constant for each row of table.h, such as WARN_SPANS_NEVER_ENDED. It is a printf format, so the compiler
 * checks the values that are given with it, and a library holds only the rows that it uses. */
#ifndef ERGON_BASE_WARNINGS_CODES_H
#define ERGON_BASE_WARNINGS_CODES_H

#include "base/warnings/warning.h"

#define WARNING(id, wording) __attribute__((unused)) static const char WARN_##id[] = "[" #id ":" wording
#define CAUSE(id, cause, remedy) WARNING(id, "{cause:" cause "}; {remedy:" remedy "}")
#define CONTEXT(id, wording) __attribute__((unused)) static const char WARN_##id[] = "(" #id ":" wording
#include "base/warnings/table.h"
#undef WARNING
#undef CAUSE
#undef CONTEXT

#endif
