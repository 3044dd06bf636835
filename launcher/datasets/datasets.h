/* The host's datasets, read-only under /datasets. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan.h"

/* With no names, all of them. shown gets the names that the job will see. */
int datasets_plan(const char *path, const struct words *names, struct plan *plan,
		  struct words *shown, struct error *err);
