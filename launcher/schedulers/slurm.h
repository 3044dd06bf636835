/* How a job's times are asked of Slurm. A batch script of berth submit asks once for all its ranks.
 */
#pragma once

#define SLURM_TIMES_VARIABLE "BERTH_SLURM_TIMES"

/* For sh. It prints the job's id, start, end and limit, unless a user's SQUEUE_ variable hides the
 * job. */
#define SLURM_TIMES_QUESTION                                                                       \
	"unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS "           \
	"SQUEUE_USERS; "                                                                           \
	"SLURM_TIME_FORMAT=%s squeue -h -t all -j \"$SLURM_JOB_ID\" -o '%A %S %e %l'"
