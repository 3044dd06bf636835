/* The knowledge of Slurm that its allocation reader and berth submit share. */
#pragma once

#include "runtime/base/memory.h"

/* Converts a list such as gpu:2,fpga:u55c:1(IDX:0) to NAME=COUNT words: gpu=2, fpga:u55c=1. */
struct words slurm_parse_gres(const char *list);

#define SLURM_TIMES_VARIABLE "BERTH_SLURM_TIMES"

/* A shell command that prints the job's id, start, end and time limit. A batch script of berth
 * submit runs it once for all its ranks. The user's SQUEUE_ variables could hide the job. */
#define SLURM_TIMES_QUERY                                                                          \
	"unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS "           \
	"SQUEUE_USERS; "                                                                           \
	"SLURM_TIME_FORMAT=%s squeue -h -t all -j \"$SLURM_JOB_ID\" -o '%A %S %e %l'"
