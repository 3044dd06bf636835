/*
 * Tells which of the host's variables locate the host's software, which the job does not have. That
 * takes both the name and the value: FC=gfortran does, and FC=2 is a job's parameter.
 */
#pragma once

#include "runtime/plan/plan.h"

struct host_software {
	const struct plan *plan;
	const char *project;   /* the working directory, unless that holds the home; or NULL */
	struct words prefixes; /* of the installations that the host's search paths name */
};

/* workdir is on the host. The plan has to have its mounts. */
struct host_software host_software_find(const struct plan *plan, const char *workdir);

/* The value without what locates the host's software; NULL if nothing is left. */
const char *host_software_remove(const struct host_software *self, const char *name,
				 const char *value);
