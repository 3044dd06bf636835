/*
 * An exec session is a process that berth exec starts in a running job. It is not a child of the
 * job's supervisor, but it ends with the job.
 */
#pragma once

#include "runtime/namespaces/namespaces.h"

struct exec_session {
	struct words command;
	/* This field and the next three mean the same as in struct plan. */
	struct commands choices;
	bool is_shell;
	struct words other_directories;
	const char *late_script;
	bool has_whole_environment;
	/* These override the job's variables, or replace them all with has_whole_environment. */
	struct environment environment;
	const char *directory; /* NULL: the job's working directory */
};

/*
 * Waits for a job that is still starting, and then for the command. *status is as from waitpid,
 * even after a failure.
 */
int exec_session_run(struct job_state *job, const struct exec_session *session, int *status,
		     struct error *err);
