#include "job/process_count.h"

#include <sys/shm.h>

#include "base/file.h"
#include "base/pages.h"

struct process_table *process_table;

/* In another IPC namespace the id is another segment's, which its size gives away. */
static size_t size_of(const struct plan *plan)
{
    return sizeof *process_table + plan->channel.name % SMALLEST_PAGE;
}

static uint64_t count_holders(const struct plan *plan)
{
    struct shmid_ds status;
    return plan->channel.process_count_id_plus_one &&
                   shmctl((int)plan->channel.process_count_id_plus_one - 1, IPC_STAT, &status) == 0 &&
                   status.shm_segsz == size_of(plan)
               ? status.shm_nattch
               : 0;
}

static void *attach(int id)
{
    void *hold = shmat(id, NULL, 0);
    process_table = (intptr_t)hold == -1 ? NULL : hold;
    return process_table;
}

void *process_count_create(struct plan *plan)
{
    int id = shmget(IPC_PRIVATE, size_of(plan), FILE_PRIVATE);
    if (id < 0)
        return NULL;
    void *hold = attach(id);
    /* Linux still lets others attach. */
    shmctl(id, IPC_RMID, NULL);
    if (!hold)
        return NULL;
    plan->channel.process_count_id_plus_one = (uint32_t)id + 1;
    return hold;
}

void process_count_join(const struct plan *plan)
{
    if (count_holders(plan))
        attach((int)plan->channel.process_count_id_plus_one - 1);
}

bool process_count_has_others(const struct plan *plan)
{
    return count_holders(plan) > 1;
}
