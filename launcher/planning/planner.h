/* Turns a request into a plan, by calling the other modules of this folder in order. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/planning/caching.h"
#include "launcher/planning/datasets.h"
#include "launcher/planning/job_devices.h"
#include "launcher/planning/personality.h"
#include "launcher/project/project.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"
#include "launcher/storage/servers.h"
#include "runtime/plan/outcome.h"

/* What this host refused in an earlier attempt, so that the next plan does without it. */
struct refusals {
	bool fuse, new_proc;
};

/* All that a plan is made from, except the image. */
struct plan_inputs {
	const struct request *request;
	const struct context *context;
	const struct personality *personality;
	const char *job_id; /* as berth ps shows it, or NULL if the job is not listed there */
	int job_state;	    /* see job_state.h; only a job with an id has one */
	struct refusals refused;
};

/* A plan, and what planning has learned beside it. The planning steps never see this struct. */
struct planned_job {
	const struct request *request;
	const struct context *context;
	const char *id;
	struct image image;
	struct plan plan;
	struct project project;
	struct held_hot_files hot_files;
	struct job_datasets datasets;
	struct job_devices devices;
	struct servers servers;
};

/* Plans all that needs no image, so that a mistake is found before a long import. This and
 * planner_finish leave their results in job even on failure, for the report. On the host, they only
 * create directories, restore execute bits and fill the cache. */
int planner_start(const struct plan_inputs *inputs, struct planned_job *job, struct error *err);
/* Plans the rest. After a failure, *refusal is set if a plan without that feature may work. */
int planner_finish(const struct plan_inputs *inputs, const struct image *image,
		   struct planned_job *job, enum refusal *refusal, struct error *err);
