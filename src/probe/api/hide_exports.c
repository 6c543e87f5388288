/* For libergon.a only. A library that holds this copy must not export it, or the calls that another copy
 * forwards could come back to that copy. */
#include "probe/api/copies.h"

#define HIDE(name) ".hidden ergon_" #name "\n"
__asm__(EACH_ENTRY_POINT(HIDE) HIDE(may_record));
