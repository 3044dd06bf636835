/* The shell script that Slurm and PBS are given. */
#pragma once

#include "launcher/submit/submission.h"

struct batch_script {
	struct words head;    /* lines of directives */
	struct words prelude; /* lines of shell */
	const char *launcher; /* shell words that start the ranks, or NULL */
	/* Lines of shell that run after the job, with its $status. The shell then stays, so this is
	 * only for a scheduler that signals all of a job's processes. */
	struct words epilogue;
};

/* Fills in the submission's document. */
int batch_script_write(struct submission *submission, const struct batch_script *script,
		       struct error *err);

/* Adds options as lines of directives, each option with its value. */
void batch_script_add_directives(struct batch_script *script, const char *prefix,
				 const struct words *options);
/* Formats the time as H:MM:SS, rounded up. */
const char *batch_script_time(double seconds);
/* Quotes text as one word for a line of shell. */
const char *batch_script_word(const char *text);
/* The variable that carries one of the submission's secrets in the job's environment. */
const char *batch_script_carrier(const char *secret);
