/* Finds the recipe that a command line means, and reads it in whichever language it is. */
#pragma once

#include "launcher/recipes/recipe.h"
#include "launcher/request/verb_options.h"

struct recipe_file {
	int (*read)(const struct recipe_inputs *, struct recipe *, struct error *);
	struct recipe_inputs inputs; /* without the bases */
	bool is_definition;
	const char *directory, *ignore_file; /* the context, and its .dockerignore or NULL */
};

/* source is a directory or a file. It opens only the recipe and the files of --build-arg-file. */
int recipe_file_open(const char *source, const struct build_options *options, bool only_definitions,
		     struct recipe_file *file, struct error *err);
