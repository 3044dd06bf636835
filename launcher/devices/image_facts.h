/* Caches what a hook found in an image file, so that the image need not be mounted again. */
#pragma once

#include "launcher/devices/hooks.h"
#include "runtime/base/json.h"

/* image is the open file. Returns NULL if the facts are missing, damaged or stale. */
json_t *image_facts_read(const char *cache, int image, const struct hook *hook);
void image_facts_write(const char *cache, int image, const struct hook *hook, const json_t *facts);
