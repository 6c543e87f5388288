/* The two forms of a diagnosis. */
#ifndef ERGON_CLI_DOCTOR_FORMATS_H
#define ERGON_CLI_DOCTOR_FORMATS_H

#include <stdio.h>

#include "cli/doctor/checks.h"

void doctor_write_table(FILE *stream, const struct machine *machine, const result_list *results);

/* It is for strangers to read, so it leaves out users' directories and devices' UUIDs. */
void doctor_write_json(FILE *stream, const struct machine *machine, const result_list *results);

#endif
