/* The job's variables. Of two with one name the higher precedence wins, and then the later. */
#pragma once

#include "runtime/plan/plan.h"

void environment_set(struct environment *environment, struct variable variable);
/* "NAME=VALUE" sets and "NAME" unsets. */
void environment_put(struct environment *environment, const char *assignment,
		     enum precedence precedence, struct origin origin);
/* Sets it unless it has a value. */
void environment_default(struct environment *environment, const char *name, const char *value,
			 struct origin origin);
/* Unsets all that match one of the patterns, but for those from --env. */
void environment_unset_matching(struct environment *environment, const struct words *patterns);
/* NULL if there is no entry, not even one that unsets it. */
struct variable *environment_find(const struct environment *environment, const char *name);
const char *environment_get(const struct environment *environment, const char *name);
/* As execve wants it. */
char *const *environment_export(const struct environment *environment);

/* No name tells a secret, so it may be any value but those of the image, of berth and of hooks. */
bool variable_may_be_secret(const struct variable *variable);
