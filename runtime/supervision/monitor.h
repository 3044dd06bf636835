/* What berth looks at now and then while a job runs, so that it can later say why the job failed.
 */
#pragma once

#include "runtime/limits/oom.h"
#include "runtime/state/scratch.h"
#include "runtime/supervision/supervise.h"

struct monitor {
	const struct plan *plan;
	struct scratch *scratch;
	const struct supervision *watch;
	const struct processes *other_helpers; /* berth's children, beside those that watch names */
	int socket;			       /* the container sends its tmpfs mounts here */

	struct memory_places memory_places;
	struct oom_counter oom;
	bool has_sought_cgroup;
	unsigned oom_kills; /* once it has finished */
};

/* Before the container is forked. cgroup may be NULL. Failure is in errno. */
int monitor_open(struct monitor *self, const char *cgroup, int *containers_socket);
/* In the container, once it is in its root. */
void monitor_send_mounts(const struct plan *plan, int socket);
struct periodic_task monitor_task(struct monitor *self);
/* Hands the job's /dev to the scratch. */
void monitor_finish(struct monitor *self);
