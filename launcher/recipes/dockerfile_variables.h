/* A set of variables that keeps their order, and finds one by its name in constant time. */
#pragma once

#include "runtime/base/json.h"

enum { VARIABLES_MAX = 1000 };

/* A zeroed value is empty. */
struct variable_set {
	struct words pairs; /* NAME=VALUE */
	json_t *positions;  /* the index in pairs of each name */
};

/* Returns NULL if the variable is not set. */
const char *variable_get(const struct variable_set *set, const char *name);
int variable_put(struct variable_set *set, const char *name, const char *value, struct error *err);
/* Puts each NAME=VALUE. A word without a sign gets an empty value. */
int variable_put_pairs(struct variable_set *set, const struct words *pairs, struct error *err);
struct variable_set variable_set_copy(const struct variable_set *set);
