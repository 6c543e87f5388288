/* CUPTI and the CUDA driver, loaded with dlopen(). */
#ifndef ERGON_DEVICES_CUDA_API_H
#define ERGON_DEVICES_CUDA_API_H

#include <stdbool.h>

#include "devices/cuda/abi.h"

#define CUPTI_VARIABLE "ERGON_CUPTI_LIBRARY"
#define CUDA_DRIVER_LIBRARY "libcuda.so.1"
#define CUDA_CAUSE_SIZE 1024 /* a cause is a warning */
#define CUDA_OLDEST_MAJOR 12

#define CUPTI_MEMBER(name, ...) CUptiResult (*name)(__VA_ARGS__);
#define DRIVER_MEMBER(name, ...) CUresult (*name)(__VA_ARGS__);

/* cupti.Subscribe is cuptiSubscribe, and driver.EventQuery is cuEventQuery. */
extern struct cupti_functions {
    CUPTI_TIMING_FUNCTIONS(CUPTI_MEMBER)
    CUPTI_SIZE_FUNCTIONS(CUPTI_MEMBER)     /* NULL if the library lacks it */
    CUPTI_COUNTING_FUNCTIONS(CUPTI_MEMBER) /* only after cuda_can_count() */
    uint32_t version;                      /* 0 until it is asked for */
    const char *path;
} cupti;

extern struct driver_functions {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} driver;

/* The argument of a profiler call. */
#define CUPTI_PARAMS(type, ...)                                                                              \
    ((CUpti_##type##_Params){.structSize = offsetof(CUpti_##type##_Params, end), __VA_ARGS__})

/* Each fills in its table, or returns false with the cause and the remedy. Nothing is ever unloaded. If the
 * driver is loaded first, CUPTI is chosen to suit it. CUPTI is not yet called: without a working driver, that
 * of CUDA 13.2 recurses until its stack overflows. */
bool cuda_load_driver(char cause[CUDA_CAUSE_SIZE]);
bool cuda_load_cupti(char cause[CUDA_CAUSE_SIZE]);

/* Finds the CUPTI that suits the program, and a driver that serves up to CUDA `driver_major`, which is 0 if
 * there is no driver. Returns a handle from dlopen(), or NULL with the cause. */
void *cuda_open_cupti(int driver_major, char cause[CUDA_CAUSE_SIZE]);

/* Whether this CUPTI has the range profiler; if not, `cause` says so. */
bool cuda_can_count(char cause[CUDA_CAUSE_SIZE]);

/* Returns whether the call succeeded. If not, `cause` names the error, with the remedy where one is known. */
#define CUPTI_CALL(cause, name, ...) cuda_check(cause, "cupti" #name, cupti.name(__VA_ARGS__))
bool cuda_check(char cause[CUDA_CAUSE_SIZE], const char *call, CUptiResult result);

#endif
