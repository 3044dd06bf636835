/* Runs a recipe. Each step is a job that runs as root on its stage's workspace. */
#pragma once

#include "launcher/build/recipe.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"

struct build {
	const struct request *base; /* the options and binds of every step; it has no image */
	const struct context *context;
	bool runs_test;
};

/* output is replaced only by a complete image that has passed its test. */
int builder_run(const struct build *build, const struct recipe *recipe, const char *output,
		struct error *err);
