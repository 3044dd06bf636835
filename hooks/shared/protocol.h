/* A hook's side of berth-hooks(7). */
#pragma once

#include "runtime/base/json.h"

/* Fills in answer, which starts as an empty object. */
typedef int verb_function(const json_t *request, json_t *answer, struct error *err);

/* Every member except list and inject may be NULL. */
struct verbs {
	verb_function *list, *inject, *test, *needs, *usage;
};

/* Runs a hook program. verbs_for gets the request's kind or NULL, and may return NULL. */
int hook_main(const struct verbs *(*verbs_for)(const char *kind));

/* Appends item to the array at key, which is created if needed. Takes ownership of item. */
void answer_add(json_t *answer, const char *key, json_t *item);
/* Messages for the user. A warning is always shown, and a note only with -v. */
void answer_warn(json_t *answer, const char *text);
void answer_note(json_t *answer, const char *text);

/* These add to the containerEdits of an answer to inject. */
void edit_add(json_t *answer, const char *key, json_t *item);
void edit_variable(json_t *answer, const char *name, const char *value); /* NULL unsets */
void edit_bind(json_t *answer, const char *host_path, const char *path, const char *mode);
void edit_link(json_t *answer, const char *path, const char *target);
void edit_empty_directory(json_t *answer, const char *path); /* read-only */
/* Adds a device node. Fails, with a remedy, if the user may not open the node. */
int edit_node(json_t *answer, const char *path, struct error *err);

/* Adds a step to an answer to test. berth-probe runs with words, split at spaces, as arguments. */
enum probe_needs { NEEDS_NO_IMAGE, NEEDS_IMAGE };
void test_step(json_t *answer, const char *name, enum probe_needs needs, const char *words,
	       const char *remedy);

/* Adds one device to an answer to usage. A negative figure means unknown. */
void usage_add(json_t *answer, const char *id, int load_percent, long long memory_bytes);

bool request_wants_details(const json_t *request);
/* Returns whether the job runs in a pod, whose /dev already holds only the job's device nodes. */
bool request_is_from_pod(const json_t *request);
/*
 * Returns a new descriptor of the image's root, or -1. If berth sent only image_facts, the answer
 * becomes a request for the image.
 */
int request_image(const json_t *request);
