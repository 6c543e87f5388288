/* How the hooks that wrap a runtime's functions learn of loaded files. */
#ifndef ERGON_HOOKS_CORE_ATTACH_H
#define ERGON_HOOKS_CORE_ATTACH_H

#include <stddef.h>

#include "hooks/core/names.h"
#include "hooks/core/symbol.h"

#define ROCTRACER_MARKER "roctxRegisterTracerCallback"

/* A function that only the runtime defines, for each such hook. Once some file defines it, NAME_attach() gets
 * every loaded file, relocated, and each later one before its constructors run. It may get a file twice. */
#define EACH_MARKER(X)                                                                                       \
    X(openmp, "omp_get_num_threads")                                                                         \
    X(mpi, "MPI_Init")                                                                                       \
    X(cupti, "cuptiSubscribe")                                                                               \
    X(roctx, ROCTRACER_MARKER)                                                                               \
    X(boehm, "GC_get_version")                                                                               \
    X(kokkos, "_ZN6Kokkos10initializeERiPPc")                                                                \
    X(pytorch, "_ZN2at14RecordFunctionD1Ev")

#define DECLARE_ATTACH(name, marker) void name##_attach(const struct symbol_object *file);
EACH_MARKER(DECLARE_ATTACH)

/* Any of these has the stub load the hooks. */
#define LIST_MARKER(name, marker) marker,
static const char *const runtime_markers[] = {EACH_MARKER(LIST_MARKER)};

/* For the stub: the files from `first` up to `end`, in the loader's list, are new. */
__attribute__((visibility("default"))) void ergon_hooks_attach(size_t first, size_t end);

#endif
