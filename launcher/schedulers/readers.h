/* The readers behind allocation_read. Each does nothing outside its own scheduler or mpirun. */
#pragma once

#include "launcher/schedulers/allocation.h"
#include "runtime/base/error.h"

/* An answer this old is good enough at the start: the deadline is checked again when it is due. */
#define AGE_AT_START_SECONDS 300

typedef int allocation_reader(struct allocation *allocation, struct error *err);

allocation_reader mpi_read, slurm_read, pbs_read, pod_read;

/* Reads a variable that the scheduler sets to a whole number. The number is 0 if it is unset. */
int read_number(const char *name, unsigned *number, struct error *err);
/* Returns RLIMIT_RSS in bytes, or 0 if it is unlimited. */
double read_resident_limit(void);
int read_step(const char *name, const char *rank_variable, unsigned ranks, struct step *step,
	      struct error *err);
