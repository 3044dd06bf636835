/* Computes the environment of an Apptainer image whose scripts need a shell. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Call this inside the new root. As far as the plan asks for them, it runs the image's scripts, the
 * app's, and the late script, without privileges. What they export is added to the environment.
 */
int env_scripts_run(const struct plan *plan, struct environment *environment, struct error *err);
