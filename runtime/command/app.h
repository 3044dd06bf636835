/* Checks the app that a job has asked for. Call this inside the new root. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* Fails if the image lacks the plan's app, or lacks the app's script that is to be run. */
int app_check(const struct plan *plan, struct error *err);
