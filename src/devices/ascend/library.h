/* CANN's profiling calls, as acl_prof.h, acl_rt.h and acl_base_rt.h of CANN 9.1.0 declare them. */
#ifndef ERGON_DEVICES_ASCEND_LIBRARY_H
#define ERGON_DEVICES_ASCEND_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/util.h"

#define MSPROF_RUNTIME_LIBRARY "libascendcl.so"
#define MSPROF_LIBRARIES "libmsprofiler.so", MSPROF_RUNTIME_LIBRARY, "libacl_prof.so"

enum {
    ACL_ERROR_REPEAT_INITIALIZE = 100002,
    ACL_ERROR_INVALID_FILE = 100003,
    ACL_ERROR_COMPILING_STUB_MODE = 100039,
    ACL_ERROR_PROF_ALREADY_RUN = 100042,
    ACL_ERROR_PROF_NOT_RUN = 100043,
    ACL_ERROR_PROF_API_CONFLICT = 148047,
    ACL_ERROR_PROF_MODULES_UNSUPPORTED = 200007,
};

struct aclprofConfig;
struct aclprofAicoreEvents;

struct msprof_library {
    int (*init)(const char *path, size_t length);
    int (*finalize)(void);
    struct aclprofConfig *(*create_config)(uint32_t *devices, uint32_t count, uint32_t metrics,
                                           const struct aclprofAicoreEvents *events, uint64_t mask);
    int (*destroy_config)(const struct aclprofConfig *config);
    int (*start)(const struct aclprofConfig *config);
    int (*stop)(const struct aclprofConfig *config);

    bool has_stamps;
    void *(*create_stamp)(void);
    void (*destroy_stamp)(void *stamp);
    int (*set_stamp_message)(void *stamp, const char *message, uint32_t length);
    int (*range_start)(void *stamp, uint32_t *range);
    int (*range_stop)(uint32_t range);

    int (*get_device)(int32_t *device); /* NULL without libascendcl.so */
};

extern struct msprof_library msprof_library __attribute__((visibility("hidden")));

/* The first two are for one thread at a time, and return false having warned. */

/* Finds a library with the calls, unless it has one. None is ever unloaded. */
bool msprof_library_load(void);

/* Calls aclprofInit(), in the next library if this one turns out to be a link stub. */
bool msprof_library_init(void);

/* Tells the user and the report, unless this process has told them of msprof before. */
void msprof_warn(const char *row, ...) PRINTF_LIKE(1);

/* Returns whether `code` is success. If not, warns that `call` failed, and of what may help. */
bool msprof_check(const char *call, int code);

#endif
