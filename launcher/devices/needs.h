/* What the files that a job names ask for, as hooks answer the verb needs. */
#pragma once

#include "launcher/devices/hooks.h"
#include "runtime/base/json.h"

struct need {
	const struct hook *hook;
	const char *file;
	const char *model; /* or NULL */
	bool device;	   /* false for a file that is built for an emulator */
};

struct needs {
	struct LIST_OF(struct need) files;
	const char *model; /* the request's, in a hook's own spelling; NULL if none knows it */
};

/* Asks those that know the verb, also where they have no device. request may hold a model. */
int needs_ask(struct hooks *hooks, json_t *request, struct needs *needs, struct error *err);
/* Whether there are files for this hook, or for any if it is NULL, and none needs a device. */
bool needs_only_emulator(const struct needs *needs, const struct hook *hook);
