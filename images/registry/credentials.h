/* Finds registry credentials in variables, or in Docker's, podman's or Apptainer's files. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

/* Any of basic, identity_token and registry_token may be NULL. */
struct credentials {
	const char *basic;	    /* USER:PASSWORD in base64 */
	const char *identity_token; /* to be exchanged for an access token */
	const char *registry_token; /* an access token */
	const char *origin;	    /* for messages; NULL if nothing was found */
};

/*
 * The variables name no registry, so set use_variables only for the registry that the user named,
 * not for a mirror.
 */
int credentials_find(const char *registry, const char *repository, bool use_variables,
		     struct credentials *found, struct error *err);
