/* Reads a repository from a registry or its mirrors, following the OCI distribution spec. */
#pragma once

#include "images/index/name.h"
#include "images/index/request.h"
#include "images/registry/repository.h"

/* The result is permanent. No request is made until a manifest or blob is opened. */
struct repository *registry_open(const struct image_request *settings,
				 const struct image_name *name);

/* Returns SCHEME://HOST of the registry itself. This may make a request to find the scheme. */
const char *registry_address(const struct image_request *settings, const struct image_name *name);

/* Succeeds if the registry accepts basic, which is USER:PASSWORD in base64, or needs no login. */
int registry_check_login(const struct image_request *settings, const char *registry,
			 const char *basic, struct error *err);

/* Downloads a plain URL, such as that of a SIF. */
struct stream *registry_open_url(const struct image_request *settings, const char *url,
				 struct error *err);
