/* Uses MPI if there is any, and says what it found. */
#include <dlfcn.h>
#include <stdio.h>

int MPI_Barrier(int ranks) __attribute__((weak));

int main(void)
{
    printf("dlsym %s, ", dlsym(RTLD_DEFAULT, "MPI_Finalize") ? "finds it" : "does not");
    if (MPI_Barrier)
        printf("barrier %d\n", MPI_Barrier(1));
    else
        printf("no barrier\n");
    return 0;
}
