#include "runtime/limits/oom.h"

#include <limits.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define COUNT_V2 "memory.events"
#define COUNT_V1 "memory.oom_control"

static unsigned kills_in(const char *cgroup)
{
	char text[1024];

	if (file_read_head(AT_FDCWD, path_join(cgroup, COUNT_V2), text, sizeof text) < 0)
		file_read_head(AT_FDCWD, path_join(cgroup, COUNT_V1), text, sizeof text);
	return (unsigned)text_number_after(text, "\noom_kill ");
}

struct oom_counter oom_counter_start(const char *cgroup)
{
	/* A v2 leaf has no memory files unless its parent has enabled the controller for it. */
	for (; cgroup && file_exists(AT_FDCWD, path_join(cgroup, "cgroup.procs"));
	     cgroup = path_parent(cgroup))
		if (file_exists(AT_FDCWD, path_join(cgroup, COUNT_V2)) ||
		    file_exists(AT_FDCWD, path_join(cgroup, COUNT_V1)))
			return (struct oom_counter){ .cgroup = cgroup,
						     .earlier_kills = kills_in(cgroup),
						     .first_parent = getppid() };
	return (struct oom_counter){ 0 };
}

unsigned oom_counter_kills(const struct oom_counter *counter)
{
	return counter->cgroup ? kills_in(counter->cgroup) - counter->earlier_kills : 0;
}

struct search {
	const struct job_scope *job;
	const struct processes *helpers;
	struct processes ancestors; /* berth, and then its ancestors, which wait for it */
	uint64_t reaped_faults;
};

/* An example is tee in "berth run ... | tee log". */
static bool reads_our_output(pid_t pid)
{
	ino_t input = process_pipe(pid, STDIN_FILENO);

	return input && (input == process_pipe(getpid(), STDOUT_FILENO) ||
			 input == process_pipe(getpid(), STDERR_FILENO));
}

static bool is_neighbour(const struct search *search, pid_t pid)
{
	struct process_stat stat;

	return !processes_contain(&search->ancestors, pid) &&
	       !processes_contain(search->helpers, pid) && !job_scope_has_child(search->job, pid) &&
	       !reads_our_output(pid) && process_read_stat(pid, &stat) &&
	       !processes_contain(search->helpers, stat.parent);
}

static bool holds_neighbour(struct search *search, int directory, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof path, "%s/cgroup.procs", name);

	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	auto_fclose FILE *members = fd < 0 ? NULL : fdopen(fd, "r");
	char line[32];

	while (members && fgets(line, sizeof line, members)) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);
		struct process_stat stat;

		if (is_neighbour(search, pid))
			return true;
		if (pid != getpid() && processes_contain(&search->ancestors, pid) &&
		    process_read_stat(pid, &stat))
			search->reaped_faults += stat.childrens_faults;
	}
	return false;
}

/* On v2 the count includes the child cgroups, and on v1 it does not. */
static bool has_neighbour_below(struct search *search, int parent, const char *name)
{
	auto_closedir DIR *listing = directory_open(parent, name);

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (entry->d_type == DT_DIR && !file_exists(dirfd(listing), COUNT_V1) &&
		    (holds_neighbour(search, dirfd(listing), entry->d_name) ||
		     has_neighbour_below(search, dirfd(listing), entry->d_name)))
			return true;
	return false;
}

void oom_counter_check_neighbours(struct oom_counter *counter, const struct job_scope *job,
				  const struct processes *helpers)
{
	struct search search = { .job = job, .helpers = helpers };
	struct process_stat stat;

	if (!counter->cgroup || counter->has_neighbours)
		return;
	for (pid_t pid = getpid(); pid > 0 && process_read_stat(pid, &stat); pid = stat.parent)
		processes_add(&search.ancestors, pid);
	/*
	 * A parent that has disappeared did not wait for berth, and may itself have been
	 * OOM-killed.
	 */
	counter->has_neighbours = getppid() != counter->first_parent ||
				  holds_neighbour(&search, AT_FDCWD, counter->cgroup) ||
				  has_neighbour_below(&search, AT_FDCWD, counter->cgroup);
	/*
	 * A neighbour that started and ended between two checks still shows in its parent's faults.
	 */
	counter->has_neighbours |=
		counter->has_checked && search.reaped_faults != counter->reaped_faults;
	counter->reaped_faults = search.reaped_faults;
	counter->has_checked = true;
	processes_free(&search.ancestors);
}
