/* The sections of a definition file. Each action is done by a job on one workspace. */
#pragma once

#include "launcher/build/step.h"

/* Returns the step's result, with any "labels" that %post has added, or NULL. */
json_t *sections_step_run(const struct step_inputs *in, struct error *err);
