/* Asks the hooks, with the verb needs, which devices a job's files require. */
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
	const char *model; /* the request's model as a hook spells it; NULL if no hook knows it */
};

/* Asks the hooks that support the verb, even without a device here. request may hold a model. */
int needs_ask(struct hooks *hooks, json_t *request, struct needs *needs, struct error *err);
/* Whether there are files for this hook, or for any if it is NULL, and none needs a device. */
bool needs_only_emulator(const struct needs *needs, const struct hook *hook);
