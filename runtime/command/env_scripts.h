/* Computes the environment of an Apptainer image whose scripts need a shell. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Call this inside the new root. It runs the image's scripts if with_images is set, and then any
 * late_script, without privileges. The variables that they export are added to the environment.
 */
int env_scripts_run(bool with_images, const char *late_script, struct environment *environment,
		    struct error *err);
