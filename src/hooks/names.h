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
};

#endif
