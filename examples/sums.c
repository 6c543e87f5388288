/* Sums the rows and the columns of a matrix on the first OpenCL device. It knows nothing of ergon:
 *
 *     cc examples/sums.c -o sums -lOpenCL && ergon run -- ./sums */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <err.h>
#include <stdio.h>

enum {
    SIDE = 2048,
    ROUNDS = 10
};

static const char *source = "kernel void sum_rows(global const int *matrix, global int *sums) {\n"
                            "    size_t side = get_global_size(0), row = get_global_id(0);\n"
                            "    int sum = 0;\n"
                            "    for (size_t i = 0; i < side; i++) sum += matrix[row * side + i];\n"
                            "    sums[row] = sum;\n"
                            "}\n"
                            "kernel void sum_columns(global const int *matrix, global int *sums) {\n"
                            "    size_t side = get_global_size(0), column = get_global_id(0);\n"
                            "    int sum = 0;\n"
                            "    for (size_t i = 0; i < side; i++) sum += matrix[i * side + column];\n"
                            "    sums[column] = sum;\n"
                            "}\n";

static cl_int matrix[SIDE][SIDE];
static cl_int sums[SIDE];

static void require(cl_int result, const char *step)
{
    if (result != CL_SUCCESS)
        errx(1, "cannot %s: OpenCL error %d", step, result);
}

/* Returns the first sum. */
static cl_int run_kernel(cl_command_queue queue, cl_program program, const char *name, cl_mem buffers[2])
{
    cl_int result;
    cl_kernel kernel = clCreateKernel(program, name, &result);
    require(result, "make a kernel");
    for (cl_uint i = 0; i < 2; i++)
        require(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "set an argument");
    for (int round = 0; round < ROUNDS; round++)
        require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){SIDE}, NULL, 0, NULL, NULL),
                "launch");
    require(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL), "read");
    clReleaseKernel(kernel);
    return sums[0];
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int result;
    require(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &result);
    require(result, "make a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &result);
    require(result, "make a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &result);
    require(result, "make a program");
    require(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the kernels");

    cl_mem buffers[2];
    for (int i = 0; i < 2; i++) {
        buffers[i] =
            clCreateBuffer(context, CL_MEM_READ_WRITE, i ? sizeof sums : sizeof matrix, NULL, &result);
        require(result, "allocate a buffer");
    }
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            matrix[row][column] = row + 1;
    require(clEnqueueWriteBuffer(queue, buffers[0], CL_TRUE, 0, sizeof matrix, matrix, 0, NULL, NULL),
            "write");

    printf("first row: %d\n", run_kernel(queue, program, "sum_rows", buffers));
    printf("first column: %d\n", run_kernel(queue, program, "sum_columns", buffers));
    return 0;
}
