/*
 * Builds an image from a recipe, an image or a kept workspace, for berth's and Apptainer's build.
 */
#pragma once

#include "launcher/request/verb_options.h"

struct build_request {
	const char *output; /* a SIF, or NULL */
	const char *source; /* a recipe, a Dockerfile's directory, an image or a kept workspace */
	const struct build_options *options;
	struct mounts binds;	  /* added by the front end */
	const char *device_kinds; /* as in struct device_policy */
	bool source_may_be_image; /* as it may in berth build FILE RECIPE */
	bool only_definitions;
	bool json;
	bool is_unannounced; /* the output is temporary, so no result is printed */
};

/* If the source is an image, this process becomes berth-image, and the call does not return. */
int build_image(const struct build_request *asked, struct error *err);
