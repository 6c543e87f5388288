/* Runs a CUDA program written as one line, on a GPU or on the stand-in. KERNELS names kernels.cu's code.
 *
 *   b:NAME e:NAME pause resume      ergon's calls
 *   k:KERNEL[:TIMES]                launches; also ex:, coop: and coopex: for the other launch calls
 *   blocks:N ns:N stream:N gpu:N    for the launches that follow; a block has 64 threads
 *   bad                             a launch that the driver refuses
 *   copy:TIMES                      4 KiB to the device, within it and back, and a fill
 *   capture captured graph:TIMES    builds a graph, and launches it
 *   threads:TIMES                   launches `first` with 1 block, and `second` on another thread
 *   sync reset                      waits for the GPU; destroys its context and makes another
 *   load:PATH call:FUNCTION         dlopen(); calls a function of the last library loaded
 *   peak hold _exit                 prints the peak memory in KiB; waits for the end of stdin */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ergon/ergon.h>

#include "stand_in_abi.h"

#define BLOCK_THREADS 64
#define COPY_BYTES 4096
#define STREAMS 2
#define CHECK(call) check(call, #call)

struct job {
    CUdevice gpu;
    CUcontext context;
    CUmodule module;
    CUdeviceptr memory;
    CUstream streams[STREAMS];
    CUgraphExec graph;
    void *library;
    unsigned stream;
    unsigned blocks;
    unsigned long long ns;
    unsigned long times;
};

static void check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "%s returned %d\n", call, (int)result);
    exit(1);
}

static void open_gpu(struct job *job)
{
    /* Loading a kernel late would wait for those that are running. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&job->context, job->gpu));
    CHECK(cuCtxSetCurrent(job->context));
    CHECK(cuModuleLoad(&job->module, getenv("KERNELS")));
    CHECK(cuMemAlloc_v2(&job->memory, 3 * COPY_BYTES));
    for (int i = 0; i < STREAMS; i++)
        CHECK(cuStreamCreate(&job->streams[i], CU_STREAM_NON_BLOCKING));
}

static CUresult launch_once(struct job *job, const char *how, CUfunction kernel)
{
    void *arguments[] = {&job->memory, &job->ns};
    CUstream stream = job->streams[job->stream];
    if (strcmp(how, "coop") == 0)
        return cuLaunchCooperativeKernel(kernel, job->blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                                         arguments);
    if (!strstr(how, "ex"))
        return cuLaunchKernel(kernel, job->blocks, 1, 1, strcmp(how, "bad") == 0 ? 4096 : BLOCK_THREADS, 1, 1,
                              0, stream, arguments, NULL);
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                     .value.cooperative = strcmp(how, "coopex") == 0};
    CUlaunchConfig config = {job->blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream, &cooperative, 1};
    return cuLaunchKernelEx(&config, kernel, arguments, NULL);
}

static void launch(struct job *job, const char *how, const char *name)
{
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, job->module, name));
    for (unsigned long i = 0; i < job->times; i++) {
        CUresult result = launch_once(job, how, kernel);
        CHECK(strcmp(how, "bad") == 0 ? result != CUDA_ERROR_INVALID_VALUE : result);
    }
}

static void copy(const struct job *job)
{
    static char host[COPY_BYTES];
    CUdeviceptr there = job->memory + COPY_BYTES;
    CHECK(cuMemcpyHtoD_v2(there, host, COPY_BYTES));
    CHECK(cuMemcpyDtoD_v2(there + COPY_BYTES, there, COPY_BYTES));
    CHECK(cuMemcpyDtoH_v2(host, there, COPY_BYTES));
    CHECK(cuMemsetD8_v2(job->memory, 0, COPY_BYTES));
}

static void *launch_second(void *context)
{
    struct job *job = context;
    CHECK(cuCtxSetCurrent(job->context));
    ergon_begin(ergon_name("worker"));
    launch(job, "k", "second");
    ergon_end(ergon_name("worker"));
    return NULL;
}

static void launch_on_two_threads(struct job job)
{
    struct job other = job;
    job.blocks = 1;
    other.blocks = 2;
    other.stream = !job.stream;
    pthread_t thread;
    if (pthread_create(&thread, NULL, launch_second, &other) != 0)
        abort();
    launch(&job, "k", "first");
    pthread_join(thread, NULL);
}

static void end_capture(struct job *job)
{
    CUgraph graph;
    CHECK(cuStreamEndCapture(job->streams[0], &graph));
    CHECK(cuGraphInstantiateWithFlags(&job->graph, graph, 0));
}

static bool step_on_host(struct job *job, const char *verb, const char *word)
{
    struct rusage usage;
    if (strcmp(verb, "b") == 0)
        ergon_begin(ergon_name(word));
    else if (strcmp(verb, "e") == 0)
        ergon_end(ergon_name(word));
    else if (strcmp(verb, "pause") == 0)
        ergon_pause();
    else if (strcmp(verb, "resume") == 0)
        ergon_resume();
    else if (strcmp(verb, "blocks") == 0)
        job->blocks = (unsigned)job->times;
    else if (strcmp(verb, "ns") == 0)
        job->ns = job->times;
    else if (strcmp(verb, "stream") == 0)
        job->stream = job->times % STREAMS;
    else if (strcmp(verb, "load") == 0)
        CHECK((job->library = dlopen(word, RTLD_NOW)) == NULL);
    else if (strcmp(verb, "call") == 0 && word)
        ((void (*)(void))dlsym(job->library, word))();
    else if (strcmp(verb, "peak") == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        printf("%ld\n", usage.ru_maxrss);
    else if (strcmp(verb, "hold") == 0)
        getchar();
    else if (strcmp(verb, "_exit") == 0)
        _exit(0);
    else
        return false;
    return true;
}

static void step_on_gpu(struct job *job, const char *verb, const char *word)
{
    if (strcmp(verb, "gpu") == 0) {
        job->gpu = (CUdevice)job->times;
        job->context = NULL;
    }
    if (!job->context)
        open_gpu(job);
    if (strcmp(verb, "copy") == 0) {
        while (job->times--)
            copy(job);
    } else if (strcmp(verb, "capture") == 0) {
        CHECK(cuStreamBeginCapture_v2(job->streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    } else if (strcmp(verb, "captured") == 0) {
        end_capture(job);
    } else if (strcmp(verb, "graph") == 0) {
        while (job->times--)
            CHECK(cuGraphLaunch(job->graph, job->streams[job->stream]));
    } else if (strcmp(verb, "threads") == 0) {
        launch_on_two_threads(*job);
    } else if (strcmp(verb, "sync") == 0) {
        CHECK(cuCtxSynchronize());
    } else if (strcmp(verb, "reset") == 0) {
        CHECK(cuDevicePrimaryCtxReset_v2(job->gpu));
        job->context = NULL;
    } else if (strcmp(verb, "gpu") != 0) {
        launch(job, verb, word ? word : "first");
    }
}

int main(int argc, char **argv)
{
    static struct job job = {.blocks = 1};
    for (int i = 1; i < argc; i++) {
        char *rest = argv[i];
        const char *verb = strsep(&rest, ":");
        const char *word = strsep(&rest, ":");
        const char *number = rest ? rest : word;
        job.times = number && *number >= '0' && *number <= '9' ? strtoul(number, NULL, 10) : 1;
        if (!step_on_host(&job, verb, word))
            step_on_gpu(&job, verb, word);
    }
    return 0;
}
