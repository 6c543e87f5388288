/* OpenMP in LLVM's libomp, through the tool interface. */
#ifndef ERGON_HOOKS_OPENMP_OMPT_H
#define ERGON_HOOKS_OPENMP_OMPT_H

#include "hooks/core/wrapper.h"

/* Wraps ompt_start_tool(), by which the runtime looks for a tool. */
wrapper_handler ompt_offer_tool;

#endif
