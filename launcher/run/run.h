/* Runs a job from the request to the report, for berth run, berth shell and Apptainer's verbs. */
#pragma once

#include "launcher/planning/personality.h"
#include "launcher/planning/planner.h"
#include "launcher/request/request.h"
#include "launcher/run/detach.h"
#include "runtime/plan/outcome.h"

struct front_end {
	const struct personality *personality;
	/* Checks the request, and may be NULL. A failure is written to the report like any
	 * other. */
	int (*check)(const struct request *, struct error *);
	/* Prints that a detached job has started, and returns the exit status. */
	int (*announce)(const struct detached_job *, const void *settings);
	/*
	 * If this is not NULL, it replaces all that berth does after a job, and returns the exit
	 * status. failure is NULL unless the job could not be started.
	 */
	int (*conclude)(const struct planned_job *, const struct outcome *,
			const struct error *failure);
};

/* Returns the exit status. A failure has been printed by then. */
int run_job(const struct request *request, const struct front_end *front_end);
