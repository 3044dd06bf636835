/* Makes the last stage of a build an image, tests it, and stores it. */
#pragma once

#include "launcher/build/step.h"

struct build_result {
	struct words names; /* in the library */
	const char *output; /* a SIF, or NULL */
	const char *digest; /* set if there are names */
};

/* A name or a file is replaced only by a complete image that has passed its test. */
int result_store(const struct build *build, const struct build_stage *last, json_t *stage,
		 struct build_result *result, struct error *err);
