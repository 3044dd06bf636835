/* Plans the limits: the allocation, tightened by the options, and who enforces each limit. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/job_options.h"
#include "launcher/schedulers/allocation.h"

int plan_limits(const struct limit_options *asked, const struct allocation *allocation,
		const struct config *config, struct limits *limits, struct error *err);
