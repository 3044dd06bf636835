/* COPY, ADD and WORKDIR. berth-image does them without a container. */
#pragma once

#include "launcher/build/step.h"

/* Returns the step's result, or NULL. */
json_t *copy_step_run(const struct step_inputs *in, struct error *err);
