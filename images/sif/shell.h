/*
 * Interprets just enough shell to read Apptainer's stock scripts without starting a shell:
 * assignments, export, unset, and if with -n or -z. Anything else returns false, and the caller
 * leaves the script to a real shell.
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
/* Splits one line into words. */
bool shell_split(const char *line, struct words *words);

/* Finds a variable, or creates it unset. The pointer is valid until the next call. */
struct shell_variable *shell_variable(struct shell *shell, const char *name);
