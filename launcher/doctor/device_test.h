/* Tries one device, each step in a container of its own that berth run starts. */
#pragma once

#include "launcher/planning/planner.h"

enum result { RESULT_PASSED, RESULT_NOT_RUN, RESULT_FAILED };

struct device_test_step {
	const char *name;
	struct words command;
	bool needs_image;
	const char *remedy;
	enum result result;
	const char *detail;
};

struct device_test_steps LIST_OF(struct device_test_step);

/* The request's image, if it has one, is the one to try. all are this node's devices. */
int device_test_run(const struct planner *planner, const struct device *device,
		    const struct devices *all, struct device_test_steps *steps, struct error *err);
