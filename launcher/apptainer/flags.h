/* Parses Apptainer's command line, and the variables that stand for its flags. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

enum { STATUS_USAGE = 1, STATUS_FATAL = 255 };

struct invocation {
	const char *verb;
	struct words given; /* NAME=VALUE for each flag */
	struct words operands;
};

/* For ON_TOP and for a job, flags end at the first operand. A mistake is an ERROR_USAGE. */
int flags_parse(int verbs, const char *const *words, struct invocation *invocation,
		struct error *err);
void flags_print_help(int verbs);

bool flag_is_on(const struct invocation *invocation, const char *name);
/* Returns the flag's last value, or NULL. */
const char *flag_value(const struct invocation *invocation, const char *name);
struct words flag_values(const struct invocation *invocation, const char *name);
/* Like flag_values, but splits the values at commas and drops empty items. */
struct words flag_items(const struct invocation *invocation, const char *name);
