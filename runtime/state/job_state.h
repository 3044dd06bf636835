/*
 * What a running job tells ps, exec and stop: KEY=VALUE facts in a memfd that its berth holds, and
 * that is found through /proc. So there is no file to go stale, and no place to agree on.
 */
#pragma once

#include <sys/types.h>

#include "runtime/base/error.h"
#include "runtime/base/file.h"

/* For the job's own processes. With a descriptor of -1 these do nothing. */
int job_state_create(void);
/* A later fact replaces an earlier one with its key. A value of NULL is left out. */
void job_state_add(int job_state, const char *key, const char *value);
/* From the process that is about to become the command. Readers wait until it has, or has ended. */
void job_state_add_ready(int job_state, char *const *environment);

struct job_state {
	pid_t pid; /* its berth's */
	/* These are -1 unless it is open, as a user may have more jobs than descriptors. */
	int process; /* that one's directory in /proc, which a new process with its id does not get
		      */
	int fd;
	const char *path; /* of the memfd, in /proc */
	ino_t inode;
	struct words facts;
};

struct job_states LIST_OF(struct job_state);

/* The user's, in the order of their pids; but not our own. None of them is open. */
int job_states_find(struct job_states *found, struct error *err);
/* Failure is in errno, which is ESRCH if the job has gone. */
int job_state_open(struct job_state *job_state);
void job_state_close(struct job_state *job_state);
/* For an open one. False once the job has ended. */
bool job_state_refresh(struct job_state *job_state);
/* For one in the job's user namespace, from whom the process of its berth is hidden. */
bool job_state_has_ended(struct job_state *job_state);
bool job_state_process_lives(const struct job_state *job_state);

/* NULL if it is absent or empty. */
const char *job_state_get(const struct job_state *job_state, const char *key);
double job_state_get_number(const struct job_state *job_state, const char *key);
/* All the values of a key that may repeat. */
struct words job_state_get_all(const struct job_state *job_state, const char *key);

/* TERM for the job, and KILL after the grace time. Failure is in errno. */
int job_state_request_stop(const struct job_state *job_state, double grace_seconds);
