/* Advises a job that names an xclbin and has no FPGA to ask for one. */
#pragma once

#include "launcher/planning/planner.h"

/* Searches the job's scripts, and also its command if in_command_too is set. */
void fpga_advice_print(const struct planned_job *job, bool in_command_too);
