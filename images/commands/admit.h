/* Finds the signature that the policy requires of a file or a stored image, and remembers it. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/*
 * Returns the path of the trusted key that signed the image, or NULL. subject is its digest or the
 * path of its SIF, and name is what the user called it. A registry is asked only if need be.
 */
const char *admit_stored(const struct image_request *request, const struct store *store,
			 const struct image_name *name, const char *subject, struct error *err);

/* The images are the name, and then the subject. */
int command_admit(const struct image_request *request, struct store *store, struct error *err);
