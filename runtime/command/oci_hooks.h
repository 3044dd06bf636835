/* Runs the plan's hooks as the OCI runtime specification describes them. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* The stages' names in JSON, by enum hook_stage. */
extern const char *const hook_stage_names[STAGE_COUNT];

bool oci_hooks_at(const struct plan *plan, enum hook_stage stage);

/* Writes config.json into bundle, whose directory "root" is the job's root. */
int oci_hooks_write_bundle(const struct plan *plan, const char *bundle, struct error *err);

/* Runs the stage's hooks one at a time, and stops at the first failure. pid is the container's. */
int oci_hooks_run(const struct plan *plan, enum hook_stage stage, const char *bundle, pid_t pid,
		  struct error *err);
