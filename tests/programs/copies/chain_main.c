#include "chain.h"

int main(int argc, char **argv)
{
    (void)argc;
    chain(argv + 1);
    return 0;
}
