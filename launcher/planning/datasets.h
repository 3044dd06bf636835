/* Plans the datasets: read-only under /datasets, each held at the version that it has now. */
#pragma once

#include "launcher/datasets/site_datasets.h"
#include "launcher/datasets/staging.h"
#include "launcher/request/config.h"

struct dataset_request {
	struct words names;	      /* from --dataset; with none, the job gets all datasets */
	struct words pinned;	      /* NAME=VERSION, in place of the newest */
	const struct words *left_out; /* from --no-mount */
	bool only_named;
	bool stage;   /* from --stage */
	bool dry_run; /* nothing is staged */
	bool use_fuse;
	bool use_cache; /* datasets may be unpacked or linked in this node's cache */
};

struct job_datasets {
	struct datasets mounted;
	struct words versions; /* NAME=VERSION, also of those that this host cannot mount */
	struct staged_datasets staged;
	const char *advice; /* how to get a dataset that the job goes without, or NULL */
};

int plan_datasets(const struct dataset_request *asked, const struct config *config,
		  struct plan *plan, struct job_datasets *datasets, struct error *err);
