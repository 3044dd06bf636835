/* Removes from the host's variables the paths of host software that the job does not have. */
#pragma once

#include "runtime/plan/plan.h"

struct host_software {
	const struct plan *plan;
	const char *project;   /* the working directory, or NULL if that contains the home */
	struct words prefixes; /* the installations that the host's search paths name */
};

/* workdir is on the host. The plan has to have its mounts. */
struct host_software host_software_find(const struct plan *plan, const char *workdir);

/* Returns the value without the host's software, or NULL if nothing is left. Both the name and the
 * value count: FC=gfortran names a compiler, but FC=2 is a job's parameter. */
const char *host_software_remove(const struct host_software *self, const char *name,
				 const char *value);

/* Whether only a shell, a module system or a package manager sets the variable. */
bool host_software_is_tools_state(const char *name);
/* Whether the variable is one that locates code or a program's data. */
bool host_software_is_path(const char *name);
