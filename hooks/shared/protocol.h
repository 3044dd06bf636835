/* A hook's side of berth-hooks(7). */
#pragma once

#include "runtime/base/json.h"

/* Fills in answer, which starts as an empty object. */
typedef int verb_function(const json_t *request, json_t *answer, struct error *err);

/* All but the first two may be NULL. */
struct verbs {
	verb_function *list, *inject, *test, *needs, *usage;
};

/* The whole of a hook's main. verbs_for gets the request's kind or NULL, and may give NULL. */
int hook_main(const struct verbs *(*verbs_for)(const char *kind));

/* Appends to the array at key, making that if need be. It takes item over. */
void answer_add(json_t *answer, const char *key, json_t *item);
/* For the user's eyes: a warning always, a note with -v. */
void answer_warn(json_t *answer, const char *text);
void answer_note(json_t *answer, const char *text);

/* The containerEdits of an answer to inject. */
void edit_add(json_t *answer, const char *key, json_t *item);
void edit_variable(json_t *answer, const char *name, const char *value); /* NULL unsets */
void edit_bind(json_t *answer, const char *host_path, const char *path, const char *mode);
void edit_link(json_t *answer, const char *path, const char *target);
void edit_empty_directory(json_t *answer, const char *path); /* read-only */
/* Fails, with the remedy, if the user may not open it. */
int edit_node(json_t *answer, const char *path, struct error *err);

/* A step of an answer to test, which berth's probe carries out with these blank-separated words. */
enum probe_needs { NEEDS_NO_IMAGE, NEEDS_IMAGE };
void test_step(json_t *answer, const char *name, enum probe_needs needs, const char *words,
	       const char *remedy);

/* One device's part of an answer to usage. A figure below 0 is not known. */
void usage_add(json_t *answer, const char *id, int load_percent, long long memory_bytes);

bool request_wants_details(const json_t *request);
/* Whether the scheduler's own means leave the job only its nodes, as in a pod. */
bool request_is_from_pod(const json_t *request);
/* The image's root, or -1. It is left open. If berth sent only facts, the answer asks for it. */
int request_image(const json_t *request);
