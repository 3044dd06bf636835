/*
 * The jobs of berth submit --interactive and --jupyter. berth stays in the foreground while such a
 * job waits and runs, and the job ends when berth does.
 */
#pragma once

#include "launcher/submit/submission.h"

static inline bool is_interactive(const struct queue_options *queue_options)
{
	return queue_options->interactive || queue_options->jupyter;
}

/* Checks the options, and makes the request one for a shell or for Jupyter. */
int interactive_prepare(struct submission *self, struct request *request,
			const struct backend **backend, struct error *err);
/* Queues the job that the backend has described, and returns its status when it has ended. */
int interactive_run(struct submission *self, const struct backend *backend, struct error *err);
