/* Fixes which image a queued job will get, whatever happens to its name meanwhile. */
#pragma once

#include "launcher/planning/planner.h"

/* Gives the word for berth run, after a pull to the library; or with --direct, the word for a pod.
 */
int image_pin(const struct request *request, const struct config *config, const char **pinned,
	      struct error *err);
