/* The runtime's front door: turns a plan into a supervised job. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"
#include "runtime/state/scratch.h"
#include "runtime/supervision/supervise.h"

enum ended_by { ENDED_BY_ERROR, ENDED_BY_EXIT, ENDED_BY_SIGNAL, ENDED_BY_TIME, ENDED_BY_MEMORY };

/* What this host would not give. A plan that does without may work. */
enum refusal { REFUSED_NOTHING, REFUSED_FUSE, REFUSED_PROC };

struct outcome {
	enum ended_by ended_by;
	int exit_status;
	int signal;
	enum refusal refusal;
	bool overlay_refused;	   /* so the root was read-only */
	const char *covered;	   /* a path where a mount hid files of the image's; or NULL */
	struct words input_errors; /* what happened to the image or the datasets under the job */
	struct leftovers leftovers;
	bool berth_was_killed; /* so this process is the one that it had left as a guard */
	enum scratch_room scratch_room;
	bool was_told_to_end;	   /* by a TERM from outside */
	double warning_seconds;	   /* from berth's TERM to the deadline; below 0 if it sent none for
				      that */
	bool cgroup_refused;	   /* so the watchdog stood in */
	unsigned oom_kills;	   /* by the kernel, of the job's processes */
	unsigned nearby_oom_kills; /* in a cgroup that the job shared, so perhaps of others' */
	double wall_seconds, cpu_seconds;
	uint64_t peak_memory_bytes, read_bytes, written_bytes;
};

/* What the caller does for the job while it runs. */
struct job_services {
	struct deadline_source deadline_source;
	struct periodic_task task;	 /* its run may be NULL */
	const struct processes *helpers; /* those that the task starts */
};

/*
 * Runs the job to the end of its last process. Fails if the command could not be started.
 * Either way it fills in outcome and leaves a scratch to release. Unless it was refused or only
 * rehearsed, it returns with all signals blocked. If berth is killed meanwhile, it returns in
 * another process, which has ended the job and can still keep its files and report on it.
 */
int job_run(const struct plan *plan, const struct job_services *services, struct scratch *scratch,
	    struct outcome *outcome, struct error *err);
