/* Runs the steps of one stage, and records them in its history. */
#pragma once

#include "launcher/build/step.h"

/* stages holds each stage by its number from 1. The one with this number is changed in place. */
int stage_run(const struct build *build, const struct recipe *recipe, size_t number,
	      json_t *const *stages, struct error *err);
