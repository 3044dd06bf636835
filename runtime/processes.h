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

/*
 * The memory that they hold: anonymous and shared, each page once, and no page cache. That is
 * slow to count, so where a quick upper bound is no more than floor, the answer is 0.
 */
uint64_t processes_memory(const struct processes *processes, uint64_t floor);
