/* Runs the jobs of a build, and saves what they change. */
#pragma once

#include "launcher/build/step.h"
#include "launcher/planning/personality.h"
#include "launcher/run/workspace.h"

/* Returns a request to run as root in the stage's image, with the build's options. */
struct request step_job_request(const struct build *build, const json_t *stage);
/*
 * Adds the build's options to the key of a step that runs a command. It empties the key if the step
 * sees files of the host, of which berth cannot tell whether they have changed.
 */
void step_job_extend_key(const struct build *build, struct words *key);

struct step_job {
	const struct build *build;
	const json_t *stage; /* NULL if the request's image is not a stage */
	const struct request *request;
	const struct personality *personality;
	const char *what;  /* names the job in an error, or is NULL for a copy */
	bool offers_shell; /* after a failure, as --shell asks */
	bool closes_input;
};

int step_job_run(const struct step_job *job, struct error *err);
/* Stores the workspace's changes, and returns the step's result or NULL. */
json_t *step_job_commit(const struct step_inputs *in, const struct workspace *workspace,
			struct error *err);
