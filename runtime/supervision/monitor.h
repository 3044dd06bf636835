/* Periodically collects facts about a running job, so that berth can later say why it failed. */
#pragma once

#include "runtime/limits/oom.h"
#include "runtime/state/scratch.h"
#include "runtime/supervision/supervise.h"

struct monitor {
	const struct plan *plan;
	struct scratch *scratch;
	const struct supervision *watch;
	/* berth's children, other than the server and the guard in watch. */
	const struct processes *other_helpers;
	int socket; /* the container sends its tmpfs mounts here */

	struct memory_places memory_places;
	struct oom_counter oom;
	bool cgroup_is_known;
	unsigned oom_kills; /* set by monitor_finish */
};

/* Call this before forking the container. cgroup may be NULL. Failures are reported in errno. */
int monitor_open(struct monitor *self, const char *cgroup, int *containers_socket);
/* Call this in the container, after it has entered its root. */
void monitor_send_mounts(const struct plan *plan, int socket);
struct periodic_task monitor_task(struct monitor *self);
/* Also passes ownership of the job's /dev to the scratch. */
void monitor_finish(struct monitor *self);
