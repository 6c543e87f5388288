/* The API under ERGON_DISABLE. Include <ergon/ergon.h>, not this.
 *
 * These are functions and not empty macros, so that arguments are checked and count as used, and addresses
 * can be taken. Each gives what the real one gives while nothing is recorded, except that all names have one
 * id. */
#ifndef ERGON_DISABLED_H
#define ERGON_DISABLED_H

/* clang-format off */
ERGON_API ergon_id ergon_name(const char *name) { return name ? 1 : 0; }
ERGON_API void ergon_begin(ergon_id unit) { (void)unit; }
ERGON_API void ergon_end(ergon_id unit) { (void)unit; }
ERGON_API ergon_token ergon_async_begin(ergon_id unit) { (void)unit; return 0; }
ERGON_API void ergon_async_end(ergon_token span) { (void)span; }
ERGON_API ergon_token ergon_current(void) { return 0; }
ERGON_API ergon_token ergon_current_path(void) { return 0; }
ERGON_API void ergon_assist_begin(ergon_token span) { (void)span; }
ERGON_API void ergon_assist_end(void) {}
ERGON_API void ergon_phase(ergon_id phase) { (void)phase; }
ERGON_API void ergon_pause(void) {}
ERGON_API void ergon_resume(void) {}
ERGON_API int ergon_active(void) { return 0; }
ERGON_API void ergon_warn(const char *message) { (void)message; }
ERGON_API void ergon_msprof_end(ergon_token run) { (void)run; }
ERGON_API void ergon_msprof_finish(void) {}
/* clang-format on */

ERGON_API ergon_token ergon_msprof_begin(const uint32_t *devices, uint32_t count)
{
    (void)devices;
    (void)count;
    return 0;
}

ERGON_API int ergon_counter(const char *name, const char *unit, uint64_t (*read)(void *context),
                            void *context)
{
    (void)name;
    (void)unit;
    (void)read;
    (void)context;
    return 0;
}

#endif
