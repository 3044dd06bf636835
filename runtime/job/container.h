/* The container process, from its creation in the namespaces to the exec of the command. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "runtime/namespaces/ranks.h"
#include "runtime/root/rootfs.h"

/* The container writes this report, and the supervisor reads it. */
struct container_report {
	int failure_status; /* 0 unless the start failed */
	struct error error;
	struct rootfs_report root;
	/*
	 * The init of a PID namespace reports these, because it cannot die of the command's signal.
	 */
	bool init_saw_end;
	int command_status, emulator_status;
	struct leftovers leftovers;
};

struct container {
	const struct plan *plan;
	const struct scratch *scratch;
	struct image_server server;
	struct overlay_servers overlay_servers;
	int sandbox_list;
	struct ranks ranks;
	pid_t supervisor;
	/* A socket that the exec closes, or -1 if the supervisor does not listen. */
	int to_supervisor;
	int to_monitor;
	sigset_t signal_mask; /* the mask that berth was started with */
	struct container_report *report;
};

/* Returns the mount points below which root emulation may record owners, besides the root. */
struct words container_own_mounts(const struct plan *plan);
_Noreturn void container_main(struct container *container);
