/* The shell script that Slurm and PBS are given. */
#pragma once

#include "launcher/submission/submission.h"

struct batch_script {
	struct words head;    /* lines of directives */
	struct words prelude; /* lines of shell */
	const char *launcher; /* shell words that start the ranks, or NULL */
};

/* Fills in the submission's document. */
int batch_script_write(struct submission *submission, const struct batch_script *script,
		       struct error *err);

/* Adds options as lines of directives, each option with its value. */
void batch_script_direct(struct batch_script *script, const char *prefix,
			 const struct words *options);
/* H:MM:SS, rounded up. */
const char *batch_script_time(double seconds);
