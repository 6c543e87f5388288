/* Notices that every rank of a job would print alike are left to one of them. Errors are not: a launcher may
 * kill that rank before it has spoken. */
#ifndef ERGON_JOB_LEAD_RANK_H
#define ERGON_JOB_LEAD_RANK_H

#include <stdbool.h>

/* True until lead_rank_set() says otherwise. */
bool is_lead_rank(void);

void lead_rank_set(bool is_here);

#endif
