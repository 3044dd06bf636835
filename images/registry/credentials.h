/* Finds registry credentials in variables, or in Docker's, podman's or Apptainer's files. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#define AUTH_FILE_MAX (4 * MIB)
/* The key under which Docker and Apptainer look for the login to Docker Hub. */
#define DOCKER_HUB_LOGIN "https://index.docker.io/v1/"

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

/* Fills in those of the two that are NULL and that a variable gives. */
void credentials_from_variables(const char **user, const char **password);
/* Returns the user name that everyone has at this registry, or NULL. */
const char *credentials_usual_user(const char *registry);
/* Returns a value for basic. */
const char *credentials_encode(const char *user, const char *password);
/* Returns the HOST[/PATH] that a key in a login file stands for. */
const char *credentials_scope(const char *key);
