/* Applies an image's entrypoint. Call this inside the new root, before dropping capabilities. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Puts the entrypoint before the words. If the words start with a job script, the script is
 * prepared so that the entrypoint can run it as berth would.
 */
int entrypoint_prepend(const struct entrypoint *entrypoint, const struct environment *environment,
		       struct words *words, struct error *err);
