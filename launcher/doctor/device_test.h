/* Tests one device. Each step runs in its own container, which berth run starts. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/request/context.h"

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

struct device_test {
	const struct job_options *options;
	const char *image; /* for the steps that need one, or NULL */
	const struct context *context;
	const char *workdir;
	const struct devices *all; /* the node's devices, to check that the others are hidden */
};

int device_test_run(const struct device_test *test, const struct device *device,
		    struct device_test_steps *steps, struct error *err);
