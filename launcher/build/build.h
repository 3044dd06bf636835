/* Builds a SIF from a recipe, an image or a kept workspace, for berth's and Apptainer's build. */
#pragma once

#include "launcher/request/verb_options.h"

struct build_request {
	const char *output;
	const char *source; /* a recipe, an image, or a workspace that was kept */
	const struct build_options *options;
	struct mounts binds;	  /* added by the front end */
	const char *device_kinds; /* as in struct device_policy */
	bool json;
};

/* If the source is an image, this process becomes berth-image, and the call does not return. */
int build_image(const struct build_request *asked, struct error *err);
