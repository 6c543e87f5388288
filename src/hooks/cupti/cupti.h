/* What the hooks and the CUDA backend both say when the program has another client of CUPTI. */
#ifndef ERGON_HOOKS_CUPTI_CUPTI_H
#define ERGON_HOOKS_CUPTI_CUPTI_H

#define CUPTI_IS_SHARED                                                                                      \
    "another profiler, such as torch.profiler, is using CUPTI, which serves one at a time; run without it, " \
    "or leave cuda out of --hooks"

#endif
