#include "runtime/limits/delegation.h"

#include <signal.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define PREFIX "berth-job-"

bool delegation_is_offered(const struct cgroup *own)
{
	/* Root can write to any cgroup, which does not mean that the cgroup was delegated. */
	if (!own->is_v2 || equal(own->path, own->top) || geteuid() == 0)
		return false;

	const struct cgroup itself = { own->path, own->path, true };
	const char *parent = path_parent(own->path);
	char controllers[256];

	return access(path_join(parent, "cgroup.subtree_control"), W_OK) == 0 &&
	       access(path_join(own->path, "cgroup.procs"), W_OK) == 0 &&
	       file_read_head(AT_FDCWD, path_join(parent, "cgroup.controllers"), controllers,
			      sizeof controllers) == 0 &&
	       strstr(controllers, "memory") && cgroup_memory_bytes(&itself) == 0 &&
	       cgroup_cpu_quota(&itself) == 0;
}

static int set(const char *cgroup, const char *name, const char *value)
{
	return file_write_control(AT_FDCWD, path_join(cgroup, name), value);
}

const char *delegation_enter(const char *own, uint64_t memory_bytes)
{
	const char *parent = path_parent(own), *job = format("%s/" PREFIX "%d", parent, getpid());

	if (set(parent, "cgroup.subtree_control", "+memory") < 0 || mkdir(job, 0755) < 0 ||
	    set(job, "memory.max", format("%ju", (uintmax_t)memory_bytes)) < 0)
		return NULL;
	/*
	 * A kernel may lack these two files. oom.group kills the whole job, as the watchdog would.
	 */
	set(job, "memory.swap.max", "0");
	set(job, "memory.oom.group", "1");
	return set(job, "cgroup.procs", "0") < 0 ? NULL : job;
}

void delegation_leave(const char *own)
{
	set(own, "cgroup.procs", "0");
}

void delegation_sweep(const char *own)
{
	const char *parent = path_parent(own);
	struct words names;

	directory_names(AT_FDCWD, parent, &names);
	list_each (name, &names) {
		pid_t owner =
			after(*name, PREFIX) ? (pid_t)strtol(after(*name, PREFIX), NULL, 10) : 0;

		/* rmdir fails while the cgroup still contains a process. */
		if (owner > 0 && (owner == getpid() || kill(owner, 0) < 0))
			rmdir(path_join(parent, *name));
	}
}
