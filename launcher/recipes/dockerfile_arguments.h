/* The build arguments that exist without an ARG, and those that no ARG declares. */
#pragma once

#include "launcher/recipes/dockerfile_syntax.h"
#include "launcher/recipes/dockerfile_variables.h"

/* Sets TARGETARCH, BUILDPLATFORM and the like. A value in given takes precedence. */
int arguments_predefine(struct variable_set *globals, const struct variable_set *given,
			const char *platform, const char *target, struct error *err);
/* If the instruction is an ARG, adds its names as keys to the object. */
void arguments_note_declared(json_t *declared, const struct instruction *instruction);
void arguments_warn_of_unused(const char *path, const struct variable_set *given,
			      const json_t *declared);
