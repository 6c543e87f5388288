#include "hooks/core/warn.h"

#include <string.h>

#include <ergon/ergon.h>

#include "base/hash.h"

#define WARNINGS_MAX 256

static bool is_new(const char *warning)
{
    static _Atomic uint64_t told[WARNINGS_MAX];
    uint64_t hash = hash_bytes(warning, strlen(warning)) | 1;
    uint64_t known = 0;
    for (size_t i = 0; i < WARNINGS_MAX && known != hash; i++) {
        known = 0;
        if (atomic_compare_exchange_strong(&told[i], &known, hash))
            return true;
    }
    return false;
}

void hook_warn(const char *row, ...)
{
    char warning[WARNING_SIZE];
    FORMAT_VARARGS(warning_vformat, warning, sizeof warning, row);
    if (is_new(warning))
        ergon_warn(warning);
}
