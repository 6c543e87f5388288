/* The hooks in libergon-hooks.so, as --hooks and ERGON_HOOKS spell them. */
#ifndef ERGON_HOOKS_NAMES_H
#define ERGON_HOOKS_NAMES_H

struct hook_name {
    const char *name;
    const char *description;
};

static const struct hook_name hook_names[] = {
    {"pytorch", "PyTorch operators, autograd nodes, TorchScript functions and record_function ranges"},
    {"openmp", "OpenMP parallel regions and their workers, with libgomp or LLVM's libomp"},
    {"boehm", "the Boehm garbage collector's collections, with the phases stw and other"},
    {"nvtx", "NVTX ranges"},
    {"itt", "ITT tasks"},
    {"kokkos", "Kokkos kernels, regions and sections"},
};

#define HOOKS_LIBRARY "libergon-hooks.so"

/* The variables in which runtimes look for the path of a tool. Kokkos changed its own in 3.7. */
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define ITT_VARIABLE "INTEL_LIBITTNOTIFY64"
#define KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define KOKKOS_OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"

#endif
