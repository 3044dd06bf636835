/* The new process, from its birth in the namespaces to the exec of the command. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "runtime/namespaces/ranks.h"
#include "runtime/root/rootfs.h"

/* Written in the container and read by the supervisor. */
struct container_report {
	int failure_status; /* 0 unless the start failed */
	struct error error;
	struct rootfs_report root;
	/* From the init of a PID namespace, which cannot die of a signal to show it. */
	bool init_saw_end;
	int command_status;
	struct leftovers leftovers;
};

struct container {
	const struct plan *plan;
	const struct scratch *scratch;
	struct image_server server;
	struct ranks ranks;
	pid_t supervisor;
	int to_supervisor; /* a socket that the exec closes, if the supervisor listens; or -1 */
	int to_monitor;
	sigset_t signal_mask; /* as berth got it */
	struct container_report *report;
};

_Noreturn void container_main(struct container *container);
