/*
 * Finds the processes of a job. They descend from the job's supervisor, which is their subreaper,
 * and are in the job's user namespace or in a nested one. The supervisor's other children, such as
 * berth-mount and any children from before its exec, are outside that namespace.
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

/* The emulator of --root is in the job's namespaces, but is not one of the job's processes. */
#define EMULATOR_NAME "root-emulator"

bool process_is_emulator(pid_t pid);

struct job_scope {
	pid_t supervisor;
	pid_t command;	      /* belongs to the job even before it has joined the namespace */
	ino_t user_namespace; /* 0: only the command belongs to the job */
};

/* Returns whether a child of the supervisor belongs to the job. This also works for a zombie. */
bool job_scope_has_child(const struct job_scope *job, pid_t child);
struct processes processes_children(const struct job_scope *job);
/* Returns all children of the process, whether or not they belong to a job. */
struct processes processes_children_of(pid_t parent);
/* Each parent comes before its children. */
struct processes processes_descendants(const struct job_scope *job);

/* These two functions search all of /proc. They identify a namespace by its inode. */
struct processes processes_in_mount_namespace(ino_t namespace);
struct processes processes_in_user_namespace(ino_t namespace);
bool process_is_in_user_namespace(pid_t pid, ino_t namespace);

struct proc_path {
	char text[64];
};

/*
 * Returns /proc/PID/NAME by value, because sampling a job for days must not use permanent memory.
 */
struct proc_path proc_path(pid_t pid, const char *name);

/* The fields of /proc/PID/stat that berth uses. */
struct process_stat {
	struct process_name name;
	char state;
	pid_t parent;
	bool is_thread;	    /* the id names a secondary thread and not a process */
	bool is_plain_fork; /* the process has not called exec since it was forked */
	uint64_t faults;
	uint64_t childrens_faults; /* the minor faults of the children that it has reaped */
	double cpu_seconds;	   /* includes the children that it has reaped */
	uint64_t resident_pages;
};

/* Returns false if the process no longer exists. */
bool process_read_stat(pid_t pid, struct process_stat *stat);
/* Returns whether any thread of the process is running, or waiting for a CPU or a disk. */
bool process_is_runnable(pid_t pid);
/* Returns the file that the process's standard output goes to, or NULL. */
const char *process_output_file(pid_t pid);
/* Returns the inode of the pipe that the process has open as fd, or 0. */
ino_t process_pipe(pid_t pid, int fd);
