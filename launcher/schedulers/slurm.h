/* What both the reader of Slurm's allocation and berth submit have to know of Slurm. */
#pragma once

#include "runtime/base/memory.h"

/* A list such as gpu:2,fpga:u55c:1(IDX:0), as NAME=COUNT each: gpu=2 and fpga:u55c=1. */
struct words slurm_parse_gres(const char *list);

#define SLURM_TIMES_VARIABLE "BERTH_SLURM_TIMES"

/* For sh. A batch script of berth submit asks it once for all its ranks. It prints the job's id,
 * start, end and limit, unless a user's SQUEUE_ variable hides the job. */
#define SLURM_TIMES_QUESTION                                                                       \
	"unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS "           \
	"SQUEUE_USERS; "                                                                           \
	"SLURM_TIME_FORMAT=%s squeue -h -t all -j \"$SLURM_JOB_ID\" -o '%A %S %e %l'"
