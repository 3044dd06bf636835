/* The devices station: ask the hooks what there is, choose, and have the hooks inject it. */
#pragma once

#include "launcher/config.h"
#include "launcher/request.h"

struct device {
	const char *kind, *group, *id, *model;
	struct words aliases;
	bool allotted; /* this job may use it */
	bool decided;  /* a flag has spoken of its kind */
	bool chosen;
};

struct devices LIST_OF(struct device);

/* scheduler may be NULL. given gets those that the job will have. */
int devices_plan(const struct request *request, const struct config *config, const char *scheduler,
		 struct plan *plan, struct devices *given, struct error *err);
