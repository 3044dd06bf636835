/* The part of planning that differs between the names berth and apptainer. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/project/project.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"
#include "launcher/storage/servers.h"

struct personality_inputs {
	const struct request *request;
	const struct context *context;
	bool use_fuse;
	/* These two cache what has been read from the host, so that it is read only once. */
	struct project *project;
	struct servers *servers;
	const void *settings; /* from struct personality */
};

struct personality {
	/* Runs before the image is fetched. Adds mounts after the system's and before the
	 * datasets. */
	int (*plan_view)(const struct personality_inputs *, struct plan *, struct error *);
	/* Runs once the image is known. Plans the environment and the command. */
	int (*plan_process)(const struct personality_inputs *, const struct image *, struct plan *,
			    struct error *);
	/* This may be NULL. It runs once the datasets and the devices have been chosen too. */
	int (*check_view)(const struct personality_inputs *, const struct plan *, struct error *);
	/* This may be NULL. It runs on the finished plan. */
	struct path_hints (*find_hints)(const struct personality_inputs *, const struct plan *);
	const void *settings;
};
