/* The shell script that Slurm and PBS are given. */
#pragma once

#include "launcher/submit/submission.h"

struct batch_script {
	struct words head;    /* lines of directives */
	struct words prelude; /* lines of shell */
	const char *launcher; /* shell words that start the ranks, or NULL */
	/* Lines of shell for afterwards, with the job's $status. Only for a scheduler that signals
	 * all of a job's processes, as the shell then stays. */
	struct words epilogue;
};

/* Fills in the submission's document. */
int batch_script_write(struct submission *submission, const struct batch_script *script,
		       struct error *err);

/* Adds options as lines of directives, each option with its value. */
void batch_script_direct(struct batch_script *script, const char *prefix,
			 const struct words *options);
/* H:MM:SS, rounded up. */
const char *batch_script_time(double seconds);
/* One word for a line of shell. */
const char *batch_script_word(const char *text);
/* The variable that carries one of the submission's secrets in the job's environment. */
const char *batch_script_carrier(const char *secret);
