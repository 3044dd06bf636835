/*
 * The step cache. It holds the parts that build steps have made, laid out as in a library, and the
 * result of each step under a key. A key is a text that holds all that the step depends on.
 */
#pragma once

#include "images/index/places.h"
#include "runtime/base/json.h"

#define CACHE_STEPS "steps"
#define STEP_KEYS "keys"

/* Returns the step cache's directory, which takes the place of a library in library_part_path(). */
const char *steps_place(const struct cache *cache);

/* Protects a part from eviction until this process ends. Returns false if it is missing. */
bool steps_hold_part(const char *place, const char *name);
/* Does that for each name in the member "parts". */
bool steps_hold_parts(const char *place, const json_t *result);

/* Returns the result that is stored under key and holds its parts, or returns NULL. */
json_t *steps_find(const char *place, const char *key);
/* Call this once the result's parts are on the disk. A failure only costs time later. */
void steps_add(const char *place, const char *key, const json_t *result);
