/* Parses [REGISTRY/]REPOSITORY[:TAG][@DIGEST], with Docker's defaults. */
#pragma once

#include "runtime/base/error.h"

#define DOCKER_HUB "docker.io"

struct reference {
	const char *registry, *repository;
	const char *tag, *digest; /* exactly one is set */
	const char *text;	  /* the canonical spelling of the whole reference */
};

int reference_parse(const char *text, const char *default_registry, struct reference *reference,
		    struct error *err);

/* Returns host in lower case, and DOCKER_HUB for any of Docker Hub's host names. */
const char *registry_canonical(const char *host);
