/* A device, as a hook lists it. */
#pragma once

#include "launcher/devices/hooks.h"
#include "runtime/base/json.h"

/* How another berth stands to this one, closest first. */
enum job_relation { SAME_STEP, SAME_ALLOCATION, OTHER_JOB };

/* A running job that has a device. See leases.h. */
struct holder {
	uid_t uid;
	const char *job_id, *scheduler_job_id; /* the second may be NULL */
	enum job_relation relation;
};

/* Of the whole device, so with what other jobs do on it. A figure below 0 is not known. */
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
	bool on_request; /* but nothing says that it is this job's, so it has to be asked for */
	const char
		*problem; /* why it is not allotted or cannot be opened, and what to do; or NULL */

	bool unsuitable; /* the job's files are for other devices */
	struct LIST_OF(struct holder) holders;

	bool granted;	  /* it is on request, and counts among those that the scheduler gave */
	bool is_withheld; /* it is on request, and the scheduler gave the job others or none */
	bool is_named_by_path; /* the job gets a node of it by --device PATH, without its hook */
	bool decided;	       /* a flag has spoken of its kind */
	bool counted;	       /* towards --gpus or --fpgas */
	bool chosen;

	struct device_usage
		*usage; /* see usage.h; NULL unless the job has devices that are sampled */
};

struct devices LIST_OF(struct device);

/* A CDI file that cannot be read, or an optional hook that failed. */
struct broken_file {
	const char *kind; /* NULL if not even that is clear */
	const char *error;
};

struct listing {
	struct devices devices;
	struct LIST_OF(struct broken_file) broken;
};

/* Asks all the hooks that are to list, at once. */
int devices_list(struct hooks *hooks, json_t *request, struct listing *listing, struct error *err);

/* KIND=ID */
const char *device_name(const struct device *device);
/* A group of NULL takes in every device. */
bool device_is_in(const struct device *device, const char *group);
bool device_is_from_cdi(const struct device *device);
/* Whether whole has all the nodes of part. */
bool device_covers(const struct device *whole, const struct device *part);
/* For a word of --device: KIND=ID as against PATH. */
bool device_is_named_by_kind(const char *word);
