/* Processes that berth exec has started in a job. They are no children of its berth, and end with
 * it. */
#pragma once

#include "runtime/namespaces/namespaces.h"

struct exec_session {
	struct words command;
	struct commands choices; /* these four as in a plan */
	bool is_shell;
	struct words other_directories;
	const char *late_script;
	bool has_whole_environment;
	struct environment environment; /* over the job's, unless it is whole */
	const char *directory;		/* NULL: the job's */
};

/* Waits for a job that is still starting, and then for the command. *status is as from waitpid,
 * even after a failure. */
int exec_session_run(struct job_state *job, const struct exec_session *session, int *status,
		     struct error *err);
