/* A repository of a registry, or of its mirrors, by the OCI distribution spec. */
#pragma once

#include "images/sources/repository.h"
#include "images/sources/source.h"

/* Lasting. It makes no request until something is opened. */
struct repository *registry_open(const struct image_request *settings,
				 const struct image_name *name);

/* SCHEME://HOST of the registry itself. It may ask that which scheme it has. */
const char *registry_address(const struct image_request *settings, const struct image_name *name);

/* For a SIF at a plain address. */
void registry_open_url(const struct image_request *settings, struct source *source);
