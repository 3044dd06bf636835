/* The job's variables. If a name is set twice, the higher precedence wins, then the later value. */
#pragma once

#include "runtime/plan/plan.h"

void environment_set(struct environment *environment, struct variable variable);
/* "NAME=VALUE" sets and "NAME" unsets. */
void environment_put(struct environment *environment, const char *assignment,
		     enum precedence precedence, struct origin origin);
/* Sets the variable unless it already has a value. */
void environment_default(struct environment *environment, const char *name, const char *value,
			 struct origin origin);
/* Unsets every variable that matches one of the patterns, except those from --env. */
void environment_unset_matching(struct environment *environment, const struct words *patterns);
/* Returns NULL if the name has no entry. An entry whose value is NULL unsets the variable. */
struct variable *environment_find(const struct environment *environment, const char *name);
const char *environment_get(const struct environment *environment, const char *name);
/* Returns the variables in the form that execve takes. */
char *const *environment_export(const struct environment *environment);

/*
 * A name does not reveal a secret, so any value may be secret unless it comes from the image, from
 * berth or from a hook.
 */
bool variable_may_be_secret(const struct variable *variable);
