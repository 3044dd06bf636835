/* A command behind an image's entrypoint. Runs inside the new root, before the capabilities go. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Puts the entrypoint before the words. If those start with a job script, that is made fit to be
 * run by the entrypoint, as it would be run by berth.
 */
int entrypoint_prepend(const struct entrypoint *entrypoint, const struct environment *environment,
		       struct words *words, struct error *err);
