/* The limit on CPUs, by affinity. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* Narrows this process to the plan's number of CPUs, if it has more. */
int affinity_apply(const struct plan *plan, struct error *err);
