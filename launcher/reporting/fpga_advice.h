/* Advises a job that names an xclbin and has no FPGA to ask for one. */
#pragma once

#include "launcher/planning/planner.h"

/* The job's scripts are searched, and with in_command_too also its command. */
void fpga_advice_print(const struct planned_job *job, bool in_command_too);
