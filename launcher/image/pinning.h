/* Fixes which image a queued job will get, whatever happens to the image's name meanwhile. */
#pragma once

#include "images/index/request.h"

/*
 * Pulls the image to the library, and gives the word by which berth run finds it there. If direct
 * is set, nothing is pulled, and the word is the reference for a pod.
 */
int image_pin(const struct image_request *wanted, bool direct, const char **pinned,
	      struct error *err);
