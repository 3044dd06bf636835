/* A hook's side of berth-hooks(7). */
#pragma once

#include "runtime/base/json.h"

struct verb {
	const char *name;
	/* Returns the answer, or NULL. */
	json_t *(*answer)(const json_t *request, struct error *err);
};

/* The whole of a hook's main. verbs ends with a row that has no name. */
int hook_main(const struct verb *verbs);
