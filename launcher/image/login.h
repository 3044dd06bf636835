/* Asks berth-image to store or remove a registry's login. */
#pragma once

#include "launcher/request/verb_options.h"
#include "runtime/base/error.h"

struct login_request {
	const char *verb; /* login or logout */
	const char *registry;
	struct login_options options;
	const char *file_in_home; /* the file to use if none is named; NULL for podman's */
	bool json;
};

/* berth-image gets the terminal. A result above 0 means that it failed and printed why. */
int login_run(const struct login_request *asked, struct error *err);
