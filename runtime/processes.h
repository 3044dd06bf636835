/* The processes of the job, which are all descendants of the subreaper that asks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct processes {
	pid_t *pids;
	size_t count;
};

void processes_free(struct processes *processes);
void processes_add(struct processes *processes, pid_t pid);
bool processes_contain(const struct processes *processes, pid_t pid);

/* Both leave out stranger, a child that is no part of the job. */
struct processes processes_children(pid_t stranger);
struct processes processes_descendants(pid_t stranger);

/* The same for another subreaper. */
struct processes processes_below(pid_t ancestor, pid_t stranger);
/* All of the user's in the mount namespace that has this inode. */
struct processes processes_in_namespace(ino_t mounts);

/* Its own and that of the children that it has waited for. */
double process_cpu_seconds(pid_t pid);
/* The memory that one holds: anonymous and shared, and no page cache. */
uint64_t process_resident_bytes(pid_t pid);
/* The same, with each page divided among those that map it. That is slow to count. */
uint64_t process_proportional_bytes(pid_t pid);
