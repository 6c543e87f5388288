# The tests build these with each MPI's compiler. This only tells the linter where a header is.
find_path(MPICH_INCLUDE_DIR mpich/mpi.h)
if(MPICH_INCLUDE_DIR)
    add_library(mpi_programs OBJECT EXCLUDE_FROM_ALL calls.c pcontrol.c spawn.c tool.c)
    target_include_directories(mpi_programs SYSTEM PRIVATE ${MPICH_INCLUDE_DIR}/mpich)
    target_compile_options(mpi_programs PRIVATE -UNDEBUG)
endif()
