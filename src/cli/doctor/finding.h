/* What one check found. It has no pointers, because the check runs in a process of its own. */
#ifndef ERGON_CLI_DOCTOR_FINDING_H
#define ERGON_CLI_DOCTOR_FINDING_H

#include "base/warnings/codes.h"

#define FINDING_TEXT_SIZE 1024

enum status {
    STATUS_OK,
    STATUS_LIMITED,     /* it works in part, or at a higher cost */
    STATUS_UNAVAILABLE, /* it does not work */
    STATUS_ABSENT,      /* the machine has no such hardware, so there is nothing to mend */
    STATUS_UNKNOWN,     /* the check itself failed */
    STATUS_COUNT,
};

extern const char *const status_names[STATUS_COUNT];

struct finding {
    enum status status;
    char detail[FINDING_TEXT_SIZE]; /* what works; may be empty */
    char warning[WARNING_SIZE];     /* that the next two come from, followed by any advice */
    char cause[FINDING_TEXT_SIZE];  /* empty only for STATUS_OK */
    char remedy[FINDING_TEXT_SIZE]; /* empty only for STATUS_OK and STATUS_ABSENT */
};

void finding_detail(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);

/* `row` is a WARN_ constant, best a CAUSE. What is absent needs no warning, and takes a plain format. */
void finding_explain(struct finding *finding, enum status status, const char *row, ...) PRINTF_LIKE(3);

/* Adds a clause to the remedy. */
void finding_advise(struct finding *finding, const char *row, ...) PRINTF_LIKE(2);

/* Whether the warning or the advice has that field. */
bool finding_has(const struct finding *finding, const char *field);

#endif
