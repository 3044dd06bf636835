/* A Dockerfile's RUN. */
#pragma once

#include "launcher/build/step.h"

/* Returns the step's result, or NULL. */
json_t *run_step_run(const struct step_inputs *in, struct error *err);
