/* berth under the names apptainer, singularity and run-singularity. See berth-apptainer(7). */
#pragma once

#include <stdbool.h>

bool apptainer_is_program_name(const char *program);
/* Returns the exit status. */
int apptainer_main(char **argv);
