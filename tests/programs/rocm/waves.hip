// Four launches of 65,536 work-items on a real GPU, and a copy back. Prints the size of a wave.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

extern "C" __global__ void increment(int *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x]++;
}

int main()
{
    std::vector<int> host(65536);
    size_t bytes = host.size() * sizeof(int);
    int *values;
    hipDeviceProp_t properties;
    if (hipGetDeviceProperties(&properties, 0) || hipMalloc(&values, bytes) || hipMemset(values, 0, bytes))
        return 1;
    for (int i = 0; i < 4; i++)
        increment<<<256, 256>>>(values);
    if (hipMemcpy(host.data(), values, bytes, hipMemcpyDeviceToHost) || host.back() != 4)
        return 1;
    printf("%d\n", properties.warpSize);
}
