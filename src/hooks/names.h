/* The hooks in libergon-hooks.so and the backends in libergon-devices.so, as --hooks and ERGON_HOOKS spell
 * them. */
#ifndef ERGON_HOOKS_NAMES_H
#define ERGON_HOOKS_NAMES_H

#include <stdbool.h>
#include <string.h>

struct hook_name {
    const char *name;
    const char *description;
};

static const struct hook_name hook_names[] = {
    {"pytorch", "PyTorch operators, autograd nodes, TorchScript functions and record_function ranges"},
    {"openmp", "OpenMP parallel regions and their workers, with libgomp or LLVM's libomp"},
    {"mpi", "MPI point-to-point calls, probes, waits, tests and collectives"},
    {"boehm", "the Boehm garbage collector's collections, with the phases stw and other"},
    {"nvtx", "NVTX ranges"},
    {"itt", "ITT tasks"},
    {"kokkos", "Kokkos kernels, regions and sections"},
    {"opencl", "OpenCL kernels and transfers"},
    {"cuda", "CUDA kernels and copies"},
    {"rocm", "ROCm kernels"},
};

/* Whether `list` is NULL, empty, or a comma list with `name` or "all". */
static inline bool hook_is_listed(const char *list, const char *name)
{
    if (!list || !*list)
        return true;
    while (*list) {
        size_t length = strcspn(list, ",");
        if ((length == strlen(name) && strncmp(list, name, length) == 0) ||
            (length == strlen("all") && strncmp(list, "all", length) == 0))
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

#define HOOKS_LIBRARY "libergon-hooks.so"
#define DEVICES_LIBRARY "libergon-devices.so"

/* The variables in which runtimes look for the path of a tool. Kokkos changed its own in 3.7. */
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define ITT_VARIABLE "INTEL_LIBITTNOTIFY64"
#define KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define KOKKOS_OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define OPENCL_VARIABLE "OPENCL_LAYERS"
#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define ROCM_VARIABLE "ROCP_TOOL_LIBRARIES"

#endif
