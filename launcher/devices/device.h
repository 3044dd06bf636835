/* A device, as a hook lists it. */
#pragma once

#include "launcher/devices/hooks.h"
#include "runtime/base/json.h"

/* How another berth's job is related to this job, closest first. */
enum job_relation { SAME_STEP, SAME_ALLOCATION, OTHER_JOB };

/* A running job that has a device. See leases.h. */
struct holder {
	uid_t uid;
	const char *job_id, *scheduler_job_id; /* scheduler_job_id may be NULL */
	enum job_relation relation;
};

/* The figures cover the whole device, including other jobs. A negative figure is unknown. */
struct device_usage {
	int32_t load_percent, peak_load_percent;
	int64_t memory_bytes, peak_memory_bytes;
	uint64_t load_sum, load_samples;
	double last_load_seconds; /* the job's age at the last sample that had a load */
};

struct device {
	const struct hook *hook;
	const char *kind, *id, *model;
	struct words aliases, models; /* other names for it, and for its model */
	struct words nodes, management_nodes;
	const char *shell, *driver;
	uint64_t memory_bytes;

	bool allotted;	 /* this job may use it */
	bool on_request; /* no scheduler assigned it by name, so it must be asked for */
	/* Why it is not allotted or cannot be opened, and what to do; or NULL. */
	const char *problem;

	bool unsuitable; /* the job's files were built for other devices */
	struct LIST_OF(struct holder) holders;

	bool granted;	       /* it is on_request, and counts as one that the scheduler gave */
	bool is_withheld;      /* it is on_request, and the scheduler gave other devices or none */
	bool is_named_by_path; /* --device PATH names one of its nodes, bypassing its hook */
	bool decided;	       /* an option has decided about its kind */
	bool counted;	       /* it has been counted towards --gpus or --fpgas */
	bool chosen;

	/* NULL unless the job has devices that are sampled. See usage.h. */
	struct device_usage *usage;
};

struct devices LIST_OF(struct device);

/* A CDI file that cannot be read, or an optional hook that failed. */
struct broken_file {
	const char *kind; /* NULL if the kind is unknown too */
	const char *error;
};

struct device_inventory {
	struct devices devices;
	struct LIST_OF(struct broken_file) broken;
};

/* Runs the verb list of all hooks that have lists set, in parallel. */
int devices_list(struct hooks *hooks, json_t *request, struct device_inventory *inventory,
		 struct error *err);

/* Returns KIND=ID. */
const char *device_name(const struct device *device);
/* A NULL device_class matches every device. */
bool device_is_in(const struct device *device, const char *device_class);
bool device_is_from_cdi(const struct device *device);
/* Whether whole has all the nodes of part. */
bool device_covers(const struct device *whole, const struct device *part);
/* Whether the value of --device is KIND=ID, and not PATH. */
bool device_is_named_by_kind(const char *word);
