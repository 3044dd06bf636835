/* Detects the scheduler that berth runs under, and has its reader fill in the allocation. */
#pragma once

#include "launcher/schedulers/allocation.h"
#include "runtime/base/error.h"

/*
 * The scheduler's answers are remembered in cache; if that is NULL, the scheduler is not asked.
 * Outside a scheduler, the cgroup is read only if with_cgroup is set.
 */
int allocation_read(const char *cache, bool with_cgroup, struct allocation *allocation,
		    struct error *err);
