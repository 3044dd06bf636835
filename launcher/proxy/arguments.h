/* Makes the paths among the arguments of sbatch, qsub and kubectl valid on the host. */
#pragma once

#include "launcher/proxy/caller.h"
#include "runtime/base/error.h"

struct host_arguments {
	struct words words;
	struct words exported; /* the variables that are named in --export or -v */
	bool queues_job, names_directory;
};

/* A script that only the job can see is copied to a new directory below copies. */
int arguments_for_host(const struct caller *caller, const char *copies,
		       struct host_arguments *arguments, struct error *err);
