/* Checks that the loaded CUPTI lays out its callbacks and records as abi.h does, before they are trusted.
 *
 * Major versions whose headers have been compared with abi.h need no check. For any other, the first callback
 * must agree with the driver, and the first record of each kind with what its launch callback saw. */
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"
#include "devices/cuda/cuda.h"

/* CUDA 11.8 and 12.1 both give 18. From CUDA 13, a version is 10000 * major + 100 * minor + patch. */
#define FIRST_COMPARED_VERSION 18
#define LAST_COMPARED_MAJOR 13

static _Atomic uint32_t doubted_kinds; /* a bit each */
static _Atomic bool calls_are_in_doubt;
static _Atomic bool is_refuted;

bool abi_check_start(char cause[CUDA_CAUSE_SIZE])
{
    static const struct {
        CUpti_ActivityKind kind;
        size_t size;
    } records[] = {
        {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, sizeof(CUpti_ActivityKernel8)},
        {CUPTI_ACTIVITY_KIND_MEMCPY, sizeof(CUpti_ActivityMemcpy5)},
        {CUPTI_ACTIVITY_KIND_MEMCPY2, sizeof(CUpti_ActivityMemcpyPtoP4)},
        {CUPTI_ACTIVITY_KIND_MEMSET, sizeof(CUpti_ActivityMemset4)},
    };
    if (!CUPTI_CALL(cause, GetVersion, &cupti.version))
        return false;
    for (size_t i = 0; cupti.ActivityGetStructSize && i < ARRAY_SIZE(records); i++) {
        size_t size;
        if (cupti.ActivityGetStructSize(records[i].kind, 0, &size) != CUPTI_SUCCESS ||
            size >= records[i].size)
            continue;
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_RECORD_SIZE, cupti.path, cupti.version, size,
                       records[i].size);
        return false;
    }
    calls_are_in_doubt =
        cupti.version < FIRST_COMPARED_VERSION || cupti.version / 10000 > LAST_COMPARED_MAJOR;
    doubted_kinds = calls_are_in_doubt ? UINT32_MAX : 0;
    return true;
}

/* The context lies behind every pointer that ergon follows. With none current, no work can be launched. */
bool abi_check_admits_call(const CUpti_CallbackData *call)
{
    CUcontext current = NULL;
    if (calls_are_in_doubt && !is_refuted && driver.CtxGetCurrent(&current) == CUDA_SUCCESS && current) {
        if (call->context == current && call->callbackSite <= CUPTI_API_EXIT)
            calls_are_in_doubt = false;
        else
            abi_check_refute("callback");
    }
    return !calls_are_in_doubt && !is_refuted;
}

bool abi_check_is_in_doubt(CUpti_ActivityKind kind)
{
    return doubted_kinds >> kind & 1;
}

void abi_check_confirm(CUpti_ActivityKind kind)
{
    doubted_kinds &= ~(1U << kind);
}

void abi_check_refute(const char *what)
{
    if (!atomic_exchange(&is_refuted, true))
        hook_warn(WARN_CUPTI_LAYOUT, cupti.path, cupti.version, what);
}

bool abi_check_is_refuted(void)
{
    return is_refuted;
}

uint64_t abi_check_fingerprint(const char *name, const uint32_t sizes[6])
{
    return hash_bytes(name, strlen(name)) ^ hash_bytes(sizes, 6 * sizeof *sizes);
}

bool abi_check_is_name(const char *name)
{
    char first = 0;
    process_vm_readv(getpid(), &(struct iovec){&first, 1}, 1, &(struct iovec){(void *)name, 1}, 1, 0);
    return first > ' ' && first <= '~';
}
