/*
 * What a hook has found out about an image that is a file, kept in the cache so that the image need
 * not be mounted for it again. They are only a hint: any that are damaged or stale are not given.
 */
#pragma once

#include "launcher/devices/hooks.h"
#include "runtime/base/json.h"

/* image is the open file. NULL if there are none. */
json_t *image_facts_read(const char *cache, int image, const struct hook *hook);
void image_facts_write(const char *cache, int image, const struct hook *hook, const json_t *facts);
