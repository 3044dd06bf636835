/* Tries what a start asks of the kernel, step by step, in namespaces that end at once. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

enum feature {
	FEATURE_NAMESPACES,
	FEATURE_OVERLAY,
	FEATURE_FUSE,
	FEATURE_PROC,
	FEATURE_FILTER,
	FEATURE_COUNT
};

struct feature_probe {
	bool works[FEATURE_COUNT];
	struct error why_not[FEATURE_COUNT];
};

/* Of the plan it takes the identity and the scratch. Without namespaces, nothing else is tried. */
int feature_probe_run(const struct plan *plan, struct feature_probe *feature_probe,
		      struct error *err);
