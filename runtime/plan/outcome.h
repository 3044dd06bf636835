/* The outcome: everything that the runtime reports to the launcher about a job that has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/process_name.h"
#include "runtime/base/words.h"

enum ended_by { ENDED_BY_ERROR, ENDED_BY_EXIT, ENDED_BY_SIGNAL, ENDED_BY_TIME, ENDED_BY_MEMORY };

/* A feature that this host refused. A plan that does not need the feature may still work. */
enum refusal { REFUSED_NOTHING, REFUSED_FUSE, REFUSED_PROC };

enum scratch_room { SCRATCH_HAD_ROOM, SCRATCH_RAN_LOW, SCRATCH_IS_FULL };

enum { LEFTOVERS_NAMED_MAX = 16 };

/*
 * The processes that outlived the command, and that berth had to end. The struct holds no pointer,
 * so it can be copied between processes.
 */
struct leftovers {
	unsigned count;
	struct leftover {
		pid_t pid;
		struct process_name name;
		int signal; /* the last signal that berth sent to the process */
	} named[LEFTOVERS_NAMED_MAX];
	bool were_awaited;  /* the command ended by itself, so they were given time to finish */
	bool were_active;   /* they did not become idle in that time */
	bool were_working;  /* they did more than poll, so their output may be cut short */
	bool outlived_kill; /* they survived SIGKILL, and berth stopped waiting for them */
	bool were_killed;   /* they did not end within the grace time after the signal */
	bool were_hurried;  /* a stop request allowed them less than the job's grace time */
};

struct outcome {
	enum ended_by ended_by;
	int exit_status;
	int signal;
	enum refusal refusal;
	/* The host refused overlayfs, so the root was read-only. */
	bool overlay_refused;
	/* A path at which a mount hid some of the image's files, or NULL. */
	const char *covered;
	/* Failures of the image or the datasets while the job ran. */
	struct words input_errors;
	struct leftovers leftovers;
	/* berth was killed, and the current process is its orphan guard. */
	bool berth_was_killed;
	enum scratch_room scratch_room;
	/* berth received a SIGTERM from outside. */
	bool was_terminated;
	/* How long before the deadline berth sent SIGTERM. It is negative if berth sent none. */
	double warning_seconds;
	/* berth could not create a cgroup, so the watchdog enforced the memory limit. */
	bool cgroup_refused;
	/* The number of the job's processes that the kernel killed for lack of memory. */
	unsigned oom_kills;
	/* Further kills in a cgroup that the job shared. They may have hit other processes. */
	unsigned nearby_oom_kills;
	double wall_seconds, cpu_seconds;
	uint64_t peak_memory_bytes, read_bytes, written_bytes;
};
