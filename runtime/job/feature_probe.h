/* Tries each kernel feature that a start needs, in short-lived namespaces. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

enum feature {
	FEATURE_NAMESPACES,
	FEATURE_OVERLAY,
	FEATURE_FUSE,
	FEATURE_EMULATION,
	FEATURE_PROC,
	FEATURE_FILTER,
	FEATURE_COUNT
};

struct feature_probe {
	bool works[FEATURE_COUNT];
	struct error why_not[FEATURE_COUNT];
};

/* Uses only the plan's identity and scratch. If namespaces fail, nothing else is tried. */
int feature_probe_run(const struct plan *plan, struct feature_probe *feature_probe,
		      struct error *err);
