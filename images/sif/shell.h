/*
 * Just enough of the shell's language to read Apptainer's stock scripts without starting one:
 * assignments, export, unset, and if with -n or -z. Anything else gives false, and is then left
 * to a real shell.
 */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

struct shell_variable {
	const char *name, *value;
	bool exported;
};

struct shell {
	struct LIST_OF(struct shell_variable) variables;
	size_t bytes_made;
};

bool shell_run(struct shell *shell, const char *script);
/* The words of one line. */
bool shell_split(const char *line, struct words *words);

/* Made, unset, if there is none. Valid until the next call. */
struct shell_variable *shell_variable(struct shell *shell, const char *name);
