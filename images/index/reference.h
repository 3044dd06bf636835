/* Parses [REGISTRY/]REPOSITORY[:TAG][@DIGEST], with Docker's defaults. */
#pragma once

#include "images/index/name.h"

#define DOCKER_HUB "docker.io"

int reference_parse(const char *reference, const char *default_registry, struct image_name *name,
		    struct error *err);

/* Returns host in lower case, and DOCKER_HUB for any of Docker Hub's host names. */
const char *registry_canonical(const char *host);
