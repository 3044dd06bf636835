/* Translates COPY and ADD into a step. */
#pragma once

#include "launcher/recipes/dockerfile_stage.h"

int copy_instruction_apply(const struct stage_state *stage, const struct instruction *instruction,
			   struct build_step *step, struct error *err);
