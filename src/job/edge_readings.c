#include "job/edge_readings.h"

#include <stdatomic.h>
#include <sys/shm.h>

#include "base/file.h"
#include "base/proc.h"

/* Pages that are never written take no memory. */
#define TASKS_MAX 16384

struct edge_readings {
    uint64_t run_id; /* in another IPC namespace, the same id is another segment's */
    _Atomic uint32_t counts[EDGE_COUNT];
    struct tree_thread tasks[EDGE_COUNT][TASKS_MAX];
};

struct edge_readings *edge_readings_create(struct plan *plan)
{
    plan->edge_readings_id_plus_one = 0;
    int id = shmget(IPC_PRIVATE, sizeof(struct edge_readings), FILE_PRIVATE | SHM_NORESERVE);
    if (id < 0)
        return NULL;
    struct edge_readings *readings = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    if ((intptr_t)readings == -1)
        return NULL;
    readings->run_id = plan->run_id;
    plan->edge_readings_id_plus_one = (uint32_t)id + 1;
    return readings;
}

struct edge_readings *edge_readings_join(const struct plan *plan)
{
    int id = (int)plan->edge_readings_id_plus_one - 1;
    struct shmid_ds status;
    if (id < 0 || proc_pid_namespace() != plan->pid_namespace || shmctl(id, IPC_STAT, &status) != 0 ||
        status.shm_segsz != sizeof(struct edge_readings))
        return NULL;
    struct edge_readings *readings = shmat(id, NULL, 0);
    if ((intptr_t)readings == -1)
        return NULL;
    if (readings->run_id == plan->run_id)
        return readings;
    shmdt(readings);
    return NULL;
}

void edge_readings_publish(struct edge_readings *readings, enum edge edge, const struct process_tree *tree)
{
    if (!readings)
        return;
    uint32_t count = 0;
    VECTOR_EACH(process, &tree->processes)
        if (count < TASKS_MAX)
            readings->tasks[edge][count++] = (struct tree_thread){-process->pid, process->own};
    VECTOR_EACH(thread, &tree->threads)
        if (count < TASKS_MAX)
            readings->tasks[edge][count++] = *thread;
    atomic_store(&readings->counts[edge], count);
}

const struct usage *edge_readings_find(const struct edge_readings *readings, enum edge edge, pid_t id)
{
    uint64_t count = readings ? min_u64(atomic_load(&readings->counts[edge]), TASKS_MAX) : 0;
    for (uint64_t i = 0; i < count; i++)
        if (readings->tasks[edge][i].tid == id)
            return &readings->tasks[edge][i].usage;
    return NULL;
}
