/* Runs sbatch, qsub, kubectl and their kin, and passes on what they say in their own words. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct reply {
	int status;
	const char *output;
	const char *complaint; /* its standard error, on one line */
};

/* Whether the client wrote these words, to its standard error or its standard output. */
bool reply_mentions(const struct reply *reply, const char *words);

/* Fails only if it could not be run. */
int client_ask(const struct words *argv, const char *input, struct reply *reply, struct error *err);
/* The lines that it prints. Fails unless its status is 0. */
int client_list(const struct words *argv, struct words *lines, struct error *err);
/* Also fails if the job is refused. Warnings are said. */
int client_hand_in(const struct words *argv, const char *document, struct reply *reply,
		   struct error *err);
/* The error for a reply whose status is not 0. */
int client_fail(const char *what, const struct reply *reply, struct error *err);

/* "-l x=y" as two words, and any other as one. */
int client_add_native(struct words *options, const char *native, struct error *err);
