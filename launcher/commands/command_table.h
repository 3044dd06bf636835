/* The table of berth's commands, which dispatch, --help and completion all read. */
#pragma once

#include "launcher/commands/commands.h"
#include "launcher/request/option_table.h"

/* The first words of the commands that have two words. */
#define VERB_GROUPS "job image overlay dataset device"

struct verb {
	const char *name, *operands;
	size_t least, most;
	const struct syntax *syntax;
	command_function *run;
	const char *summary;
};

/* Ends with a row that has no name. */
extern const struct verb verbs[];
