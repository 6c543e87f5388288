// Answers each number on its input with the ns that a launch took, over that many of an empty kernel.
#include <chrono>
#include <cstdio>

static __global__ void empty()
{
}

int main()
{
    for (long launches; std::scanf("%ld", &launches) == 1;) {
        auto start = std::chrono::steady_clock::now();
        for (long i = 0; i < launches; i++)
            empty<<<1, 1>>>();
        if (cudaDeviceSynchronize() != cudaSuccess)
            return 1;
        std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
        std::printf("%f\n", elapsed.count() / launches);
        std::fflush(stdout);
    }
}
