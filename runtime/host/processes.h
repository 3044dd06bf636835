/*
 * Finding the processes of a job. They descend from its berth, which is their subreaper, and are
 * in the job's user namespace or in one below it. berth's other children, such as berth-mount and
 * those that its process had before the exec, are outside that namespace.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/process_name.h"

struct processes {
	pid_t *pids;
	size_t count;
};

void processes_free(struct processes *processes);
void processes_add(struct processes *processes, pid_t pid);
bool processes_contain(const struct processes *processes, pid_t pid);

struct job_scope {
	pid_t supervisor;
	pid_t command;	      /* it belongs to the job even before it has joined the namespace */
	ino_t user_namespace; /* 0: only the command belongs to the job */
};

/* Whether a child of the supervisor belongs to the job. This also works for a zombie. */
bool job_scope_has_child(const struct job_scope *job, pid_t child);
struct processes processes_children(const struct job_scope *job);
/* Whether they belong to a job or not. */
struct processes processes_children_of(pid_t parent);
/* Each parent comes before its children. */
struct processes processes_descendants(const struct job_scope *job);

/* These two search all of /proc. A namespace is named by its inode. */
struct processes processes_in_mount_namespace(ino_t namespace);
struct processes processes_in_user_namespace(ino_t namespace);
bool process_is_in_user_namespace(pid_t pid, ino_t namespace);

struct proc_path {
	char text[64];
};

/* /proc/PID/NAME, by value: a job is sampled for days, so that must take no lasting memory. */
struct proc_path proc_path(pid_t pid, const char *name);

/* From /proc/PID/stat. */
struct process_stat {
	struct process_name name;
	char state;
	pid_t parent;
	bool is_thread;	    /* the id is that of a further thread of some process */
	bool is_plain_fork; /* it has not called exec since it was forked */
	uint64_t faults;
	uint64_t childrens_faults; /* minor ones, of those that it has waited for */
	double cpu_seconds;	   /* with those of the children that it has waited for */
	uint64_t resident_pages;
};

/* False if the process has gone. */
bool process_read_stat(pid_t pid, struct process_stat *stat);
/* Whether one of its threads is running, or waits for a CPU or a disk. */
bool process_is_runnable(pid_t pid);
/* The inode of the pipe that is open on that descriptor, or 0. */
ino_t process_pipe(pid_t pid, int fd);
