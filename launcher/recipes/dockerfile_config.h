/* The instructions that set variables, or members of the image's config. */
#pragma once

#include "launcher/recipes/dockerfile_stage.h"

/* Applies any instruction but FROM, RUN, COPY and ADD. */
int config_instruction_apply(struct stage_state *stage, const struct instruction *instruction,
			     struct error *err);
