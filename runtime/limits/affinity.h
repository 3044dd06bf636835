/* Enforces the CPU limit through the affinity mask. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* Restricts this process to the plan's number of CPUs, if it may use more. */
int affinity_apply(const struct plan *plan, struct error *err);
