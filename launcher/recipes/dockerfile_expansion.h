/* Expands the variables in a Dockerfile's words, and removes quotes and backslashes. */
#pragma once

#include "launcher/recipes/dockerfile_variables.h"

/* The most text that reading one Dockerfile may produce. A few lines can double it many times. */
#define EXPANSION_MAX (4 * MIB)

struct scope {
	struct variable_set variables;
	/* The base has not been read. A variable that it might set expands to "${NAME}". */
	bool is_partial;
	size_t *produced; /* bytes; all the scopes of a Dockerfile share this counter */
};

int expand_word(const struct scope *scope, const char *word, const char **result,
		struct error *err);
/* Also splits the result at the blanks that are not quoted, and adds the pieces to fields. */
int expand_fields(const struct scope *scope, const char *word, struct words *fields,
		  struct error *err);
/* Treats quotes as ordinary characters. */
int expand_heredoc(const struct scope *scope, const char *body, const char **result,
		   struct error *err);
/* Returns whether an expanded value may depend on a base that has not been read. */
bool scope_leaves_open(const struct scope *scope, const char *value);
/* Counts text that was produced, and fails if the total is above EXPANSION_MAX. */
int scope_count(const struct scope *scope, size_t size, struct error *err);
