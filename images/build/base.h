/* Puts the image that a stage starts from into the step cache. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/*
 * Returns the stage as it is before its first step, in the form that images/index/request.h
 * describes, or NULL. Without an image in the request, the root is empty.
 */
json_t *base_prepare(const struct image_request *request, struct store *store, struct error *err);
