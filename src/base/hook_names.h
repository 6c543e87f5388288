/* The hooks in libergon-hooks.so and the backends in libergon-devices.so, as --hooks and ERGON_HOOKS spell
 * them. */
#ifndef ERGON_BASE_HOOK_NAMES_H
#define ERGON_BASE_HOOK_NAMES_H

#include <stdbool.h>

/* Those of the table's variables that other code needs too. Kokkos changed its own in 3.7. */
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define ITT_VARIABLE "INTEL_LIBITTNOTIFY64"
#define KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define KOKKOS_OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define KOKKOS_OPTION "--kokkos-tools-lib"
#define OPENCL_VARIABLE "OPENCL_LAYERS"

struct hook_name {
    const char *name;
    const char *description;
    const char *variable;     /* where the runtime looks for a tool's path; NULL if attach.h has it */
    const char *old_variable; /* set only if the user set it, since newer releases complain of it */
    bool is_device;           /* in DEVICES_LIBRARY */
    bool is_jit;              /* in JIT_LIBRARY, and of use only to the stack sampler */
    bool takes_list;          /* of tools, with colons between them */
};

static const struct hook_name hook_names[] = {
    {"pytorch",
     .description = "PyTorch operators, autograd nodes, TorchScript functions and record_function ranges"},
    {"openmp", .description = "OpenMP parallel regions and their workers, with libgomp or LLVM's libomp"},
    {"mpi", .description = "MPI point-to-point calls, probes, waits, tests and collectives"},
    {"boehm", .description = "the Boehm garbage collector's collections, with the phases stw and other"},
    {"nvtx", "NVTX ranges", .variable = NVTX_VARIABLE},
    {"itt", "ITT tasks", .variable = ITT_VARIABLE},
    {"jit", "the names of oneDNN's generated kernels, in call stacks", "INTEL_JIT_PROFILER64",
     .is_jit = true},
    {"kokkos", "Kokkos kernels, regions and sections", KOKKOS_VARIABLE, .old_variable = KOKKOS_OLD_VARIABLE},
    {"opencl", "OpenCL kernels and transfers", OPENCL_VARIABLE, .is_device = true, .takes_list = true},
    {"cuda", "CUDA kernels and copies", "CUDA_INJECTION64_PATH", .is_device = true},
    {"rocm", "ROCm kernels and copies, and ROCTx ranges", "ROCP_TOOL_LIBRARIES", .is_device = true,
     .takes_list = true},
};

#endif
