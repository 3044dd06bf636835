/* Options as tables, from which both the parser and --help work. */
#pragma once

#include "launcher/request/request.h"
#include "runtime/base/error.h"

/* The commands that take an option. */
enum {
	FOR_RUN = 1,
	FOR_PULL = 2,
	FOR_IMAGE = 4,
	FOR_PRUNE = 8,
	FOR_TEST = 16,
	FOR_LIST = 32,
	FOR_SUBMIT = 64,
	FOR_PUBLISH = 128,
	FOR_RETIRE = 256,
	FOR_DOCTOR = 512,
	FOR_NAMED = 1024,
	FOR_DETACH = 2048,
	FOR_EXEC = 4096,
	FOR_STOP = 8192,
	FOR_WRAP = 16384,
	FOR_BUILD = 32768,
	FOR_PUSH = 65536,
	FOR_REMOVE = 131072,
	FOR_ALL = -1
};

struct option {
	const char *name;
	char letter;
	int commands;
	const char *argument; /* NULL for a switch */
	int (*parse)(const char *text, void *field, struct error *err);
	size_t field; /* in struct request */
	const char *help;
};

/* Ends with a row that has no name. */
extern const struct option options[];

/*
 * Fills in request, and puts the other words in operands. For a job, options end at the first of
 * those. Abbreviations are refused, as a later option could make one ambiguous.
 */
int options_parse(int command, char *const *arguments, struct request *request,
		  struct words *operands, struct error *err);
/* By --NAME or -LETTER; NULL if the command has none such. */
const struct option *option_find(int command, const char *spelling);
/* A job's options end at its image. */
bool options_have_ended(int command, size_t operands);
void options_print_help(int command);
