/* Finds a library that a Python wheel installed, without running Python. It allocates: not for libergon. */
#ifndef ERGON_BASE_WHEELS_H
#define ERGON_BASE_WHEELS_H

/* Returns, for free(), the absolute path of a file that matches the glob `pattern`, such as
 * "_rocm_sdk_core/lib/libamd_smi.so.*", in the first directory of a Python's sys.path that has one; or NULL.
 * That Python is `command`, or the one on its #! line. For any other command, and for NULL, it is the python3
 * on PATH. Of several matches, the highest version is taken. */
char *wheel_library(const char *command, const char *pattern);

#endif
