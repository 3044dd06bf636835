/* Translates the value of RUN --mount. */
#pragma once

#include "launcher/recipes/dockerfile_stage.h"

int step_add_mount(const struct stage_state *stage, const char *text, struct build_step *step,
		   struct error *err);
