#include "runtime/limits/cgroup.h"

#include <stdlib.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/host/mount_table.h"

/* cgroup v1 shows "no limit" as a huge number. */
#define NO_LIMIT 0x1p62

static bool lists(const char *list, const char *name)
{
	return strstr(format(",%s,", list), format(",%s,", name));
}

/*
 * Lines are ID:CONTROLLERS:PATH. On a host with both versions, a v1 line wins for its controllers.
 */
static struct cgroup membership(const struct words *lines, const char *controller)
{
	struct cgroup found = { 0 };

	list_each (line, lines) {
		const char *first = strchr(*line, ':'),
			   *second = first ? strchr(first + 1, ':') : NULL;

		if (second && lists(text_span(first + 1, (size_t)(second - first - 1)), controller))
			return (struct cgroup){ .path = second + 1 };
		if (after(*line, "0::"))
			found = (struct cgroup){ .path = after(*line, "0::"), .is_v2 = true };
	}
	return found;
}

static struct cgroup locate(const struct words *lines, const struct mount_table *mounts,
			    const char *controller)
{
	struct cgroup member = membership(lines, controller), found = { 0 };

	list_each (mount, mounts) {
		const char *rest = member.path ? path_below(member.path, mount->root) : NULL;

		if (rest && (member.is_v2 ? equal(mount->type, "cgroup2")
					  : mount_has_option(mount, controller)))
			found = (struct cgroup){ path_normal(mount->point, rest), mount->point,
						 member.is_v2 };
	}
	return found;
}

void cgroup_find(struct cgroup *memory, struct cgroup *cpu)
{
	struct mount_table mounts = { 0 };
	struct bytes text;
	struct words lines = text_split(
		file_read(AT_FDCWD, "/proc/self/cgroup", MIB, &text) < 0 ? "" : text.data, '\n');

	mount_table_read("/", "cgroup cgroup2", &mounts);
	*memory = locate(&lines, &mounts, "memory");
	*cpu = locate(&lines, &mounts, "cpu");
}

/* Returns 0 for "max" and for a missing file. */
static double number_after(const char *directory, const char *name, const char *label)
{
	char text[1024];

	file_read_head(AT_FDCWD, path_join(directory, name), text, sizeof text);
	return (double)text_number_after(text, label);
}

static double memory_at(const char *directory, bool is_v2)
{
	return number_after(directory, is_v2 ? "memory.max" : "memory.limit_in_bytes", "");
}

static double quota_at(const char *directory, bool is_v2)
{
	double quota = number_after(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", "");

	if (quota <= 0)
		return 0;
	return quota / (is_v2 ? number_after(directory, "cpu.max", " ")
			      : number_after(directory, "cpu.cfs_period_us", ""));
}

static double tightest(const struct cgroup *cgroup, double (*limit_at)(const char *, bool))
{
	double least = NO_LIMIT;

	for (const char *path = cgroup->path; path;
	     path = equal(path, cgroup->top) ? NULL : path_parent(path)) {
		double limit = limit_at(path, cgroup->is_v2);

		least = limit > 0 && limit < least ? limit : least;
	}
	return least < NO_LIMIT ? least : 0;
}

double cgroup_memory_bytes(const struct cgroup *memory)
{
	return tightest(memory, memory_at);
}

double cgroup_cpu_quota(const struct cgroup *cpu)
{
	return tightest(cpu, quota_at);
}
