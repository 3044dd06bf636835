#include "runtime/processes.h"

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#include <string.h>

void processes_free(struct processes *processes)
{
	free(processes->pids);
	*processes = (struct processes){ 0 };
}

void processes_add(struct processes *processes, pid_t pid)
{
	if (processes->count % 64 == 0)
		processes->pids = reallocate(processes->pids, (processes->count + 64) * sizeof pid);
	processes->pids[processes->count++] = pid;
}

bool processes_contain(const struct processes *processes, pid_t pid)
{
	for (size_t i = 0; i < processes->count; i++)
		if (processes->pids[i] == pid)
			return true;
	return false;
}

/* The kernel lists children by thread. */
static void add_children(struct processes *found, pid_t parent, pid_t stranger)
{
	char path[320];

	snprintf(path, sizeof path, "/proc/%d/task", parent);

	auto_closedir DIR *threads = directory_open(AT_FDCWD, path);
	auto_free char *word = NULL;
	size_t room = 0;

	for (const struct dirent *thread; threads && (thread = directory_next(threads));) {
		snprintf(path, sizeof path, "/proc/%d/task/%s/children", parent, thread->d_name);

		auto_fclose FILE *children = fopen(path, "re");

		while (children && getdelim(&word, &room, ' ', children) > 0) {
			pid_t child = (pid_t)strtol(word, NULL, 10);

			if (child > 0 && child != stranger)
				processes_add(found, child);
		}
	}
}

struct processes processes_children(pid_t stranger)
{
	struct processes found = { 0 };

	add_children(&found, getpid(), stranger);
	return found;
}

struct processes processes_below(pid_t ancestor, pid_t stranger)
{
	struct processes found = { 0 };

	add_children(&found, ancestor, stranger);
	for (size_t i = 0; i < found.count; i++)
		add_children(&found, found.pids[i], stranger);
	return found;
}

struct processes processes_descendants(pid_t stranger)
{
	return processes_below(getpid(), stranger);
}

struct processes processes_in_namespace(ino_t mounts)
{
	auto_closedir DIR *proc = directory_open(AT_FDCWD, "/proc");
	struct processes found = { 0 };
	struct stat status;
	char path[320];

	for (const struct dirent *entry; proc && (entry = directory_next(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		snprintf(path, sizeof path, "%s/ns/mnt", entry->d_name);
		if (pid > 0 && fstatat(dirfd(proc), path, &status, 0) == 0 &&
		    status.st_ino == mounts)
			processes_add(&found, pid);
	}
	return found;
}

double process_cpu_seconds(pid_t pid)
{
	enum { FIRST_TIME = 12, TIMES = 4 }; /* counted from the end of its name */
	char text[1024];
	double ticks = 0;

	file_peek(AT_FDCWD, format("/proc/%d/stat", pid), text, sizeof text);

	struct words fields = text_split(strrchr(text, ')') ? strrchr(text, ')') : "", ' ');

	for (size_t i = FIRST_TIME; i < FIRST_TIME + TIMES && i < fields.count; i++)
		ticks += strtod(fields.items[i], NULL);
	return ticks / (double)sysconf(_SC_CLK_TCK);
}

static uint64_t field_bytes(const char *text, const char *label)
{
	const char *field = strstr(text, label);

	return field ? strtoull(field + strlen(label), NULL, 10) * KIB : 0;
}

uint64_t process_resident_bytes(pid_t pid)
{
	char path[64], text[8192];

	snprintf(path, sizeof path, "/proc/%d/status", pid);
	file_peek(AT_FDCWD, path, text, sizeof text);
	return field_bytes(text, "\nRssAnon:") + field_bytes(text, "\nRssShmem:");
}

uint64_t process_proportional_bytes(pid_t pid)
{
	char path[64], text[4096];

	snprintf(path, sizeof path, "/proc/%d/smaps_rollup", pid);
	/* A process that made itself undumpable refuses. */
	if (file_peek(AT_FDCWD, path, text, sizeof text) < 0)
		return process_resident_bytes(pid);
	if (strstr(text, "\nPss_Anon:"))
		return field_bytes(text, "\nPss_Anon:") + field_bytes(text, "\nPss_Shmem:");

	/* Before Linux 5.3 Pss is not split up: it and the resident figure are both too high. */
	uint64_t all_kinds = field_bytes(text, "\nPss:"), resident = process_resident_bytes(pid);

	return all_kinds < resident ? all_kinds : resident;
}
