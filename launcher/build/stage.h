/* Runs the steps of one stage, and records them in its history. */
#pragma once

#include "launcher/build/step.h"

/*
 * stages holds each stage by its number from 1, and is changed in place. A step that reads another
 * stage waits for it. At the end, the result is left for stage_await().
 */
int stage_run(const struct build *build, const struct recipe *recipe, size_t number,
	      json_t **stages, struct error *err);
/* Waits until another process has finished the stage, and returns it or NULL. */
json_t *stage_await(const struct build *build, size_t number, struct error *err);
