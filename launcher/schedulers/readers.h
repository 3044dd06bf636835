/* The readers behind allocation_read. Each changes nothing unless berth runs under its subject. */
#pragma once

#include "launcher/schedulers/allocation.h"
#include "runtime/base/error.h"

/* An answer this old will do at a start, since the deadline is asked again before it counts. */
#define AGE_AT_START_SECONDS 300

typedef int allocation_reader(struct allocation *allocation, struct error *err);

allocation_reader mpi_read, slurm_read, pbs_read, pod_read;

/* A variable that the scheduler sets to a whole number. 0 if it is unset. */
int read_number(const char *name, unsigned *number, struct error *err);
/* 0 if there is no such limit. */
double read_resident_limit(void);
int read_step(const char *name, const char *rank_variable, unsigned ranks, struct step *step,
	      struct error *err);
