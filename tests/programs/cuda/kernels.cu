// The kernels that cuda_drive.c launches on a GPU, and a program of known work on CUDA's runtime.
#include <cstdio>
#include <cstring>

using u64 = unsigned long long;

static __device__ u64 now_ns()
{
    u64 ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

static __device__ void await(volatile int *flag)
{
    while (!*flag) {
    }
}

extern "C" {
__global__ void first(int *, u64)
{
}

__global__ void second(int *, u64)
{
}

__global__ void spin(int *, u64 ns)
{
    for (u64 start = now_ns(); now_ns() - start < ns;) {
    }
}

__global__ void waiter(int *flag, u64)
{
    await(flag);
}

__global__ void ncclDevKernel_waiter(int *flag, u64)
{
    await(flag);
}

__global__ void releaser(int *flag, u64)
{
    atomicExch(flag, 1);
}
}

template <typename T> __global__ void twice(T *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

// Doubles 8 x 128 numbers ten times, and exits while a last kernel runs for 100 ms.
int main(int argc, char **argv)
{
    static int values[8 * 128] = {1};
    int *on_device;
    cudaMalloc(&on_device, sizeof values);
    cudaMemcpy(on_device, values, sizeof values, cudaMemcpyHostToDevice);
    for (int i = 0; i < 10; i++)
        twice<<<8, 128>>>(on_device);
    cudaMemcpy(values, on_device, sizeof values, cudaMemcpyDeviceToHost);
    std::printf("%d\n", values[0]);
    spin<<<1, 1>>>(nullptr, 100000000);
    if (argc > 1 && std::strcmp(argv[1], "reset") == 0)
        cudaDeviceReset();
    return cudaGetLastError();
}
