/* Runs a scheduler's client, such as sbatch, qsub or kubectl, and passes on its messages. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct reply {
	int status;
	const char *output;
	const char *error_text; /* its standard error, on one line */
};

/* Whether the client wrote these words, to its standard error or its standard output. */
bool reply_mentions(const struct reply *reply, const char *words);

/* Fails only if the client could not be run. */
int client_run(const struct words *argv, const char *input, struct reply *reply, struct error *err);
/* Like client_run, for a question. It also fails if the scheduler takes too long. */
int client_ask(const struct words *argv, struct reply *reply, struct error *err);
/* Returns the lines that the client prints. Fails unless its status is 0. */
int client_list(const struct words *argv, struct words *lines, struct error *err);
/* Like client_run, but also fails if the job is refused. The client's warnings are printed. */
int client_submit(const struct words *argv, const char *document, struct reply *reply,
		  struct error *err);
/* Runs the client on berth's own streams, and passes on signals. Returns its status, or fails. */
int client_run_in_foreground(const struct words *argv, struct error *err);
/* Sets the error for a reply whose status is not 0. */
int client_fail(const char *what, const struct reply *reply, struct error *err);

/* Adds a value of --native: "-l x=y" as two words, and an option without a blank as one. */
int client_add_native(struct words *options, const char *native, struct error *err);
