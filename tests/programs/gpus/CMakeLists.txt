# The tests build these. This only tells the linter where NVIDIA's header is.
file(GLOB places $ENV{XDG_CACHE_HOME}/ergon/cuda-nvml-dev/targets/* $ENV{HOME}/.cache/ergon/cuda-nvml-dev/targets/*)
find_path(NVML_INCLUDE_DIR nvml.h HINTS ${places} PATH_SUFFIXES include)
if(NVML_INCLUDE_DIR)
    add_library(gpu_stand_ins OBJECT EXCLUDE_FROM_ALL nvml.c layouts_nvml.c amd_smi.c)
    target_include_directories(gpu_stand_ins SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
    target_compile_options(gpu_stand_ins PRIVATE -Wno-missing-prototypes -Wno-missing-field-initializers)
endif()
