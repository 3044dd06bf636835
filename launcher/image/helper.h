/* Starts berth-image. */
#pragma once

#include "images/index/request.h"
#include "runtime/base/file.h"

/* Replaces this process with berth-image. Returns only on failure. */
int image_helper_exec(const char *verb, const struct image_request *wanted, struct error *err);
/* Runs berth-image and waits for it. A result above 0 means that it failed and printed why. */
int image_helper_run(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err);
/* Like image_helper_run, for a verb that answers with the reason for a failure. That goes to
 * err. */
int image_helper_ask(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err);
/* Like image_helper_run, but berth-image gets this process's standard input and output. */
int image_helper_run_on_terminal(const char *verb, const struct image_request *wanted,
				 struct error *err);
