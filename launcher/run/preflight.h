/* Checks on this host, before a job is queued, whether the job would start. */
#pragma once

#include "launcher/devices/needs.h"
#include "launcher/planning/planner.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"

/* Checks the files that the job will write, and plans all that needs no image or compute node. */
int preflight_plan(const struct request *request, const struct context *context,
		   struct planned_job *job, struct error *err);

struct preflight {
	int status;	    /* what berth run would exit with */
	struct needs needs; /* these include the needs of files in the image */
};

/* Starts the job up to the exec of its command. result is filled in even on failure. */
int preflight_run(const struct request *request, const struct context *context,
		  struct preflight *result, struct error *err);
