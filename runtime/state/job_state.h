/*
 * The state that a running job publishes for ps, exec and stop. It is a list of KEY=VALUE facts in
 * a memfd that the job's supervisor holds, and that readers find through /proc. So no file can go
 * stale, and no location has to be configured.
 */
#pragma once

#include <sys/types.h>

#include "runtime/base/error.h"
#include "runtime/base/file.h"

/* This fact names the overlay file or the image in which an ended job's changes are stored. */
#define JOB_STORES_IN "stores_in"
/* Each such fact is an error about changes or files of the job that could not be stored. */
#define JOB_NOT_STORED "not_stored"

/* The job's own processes use these three functions. Adding to descriptor -1 does nothing. */
int job_state_create(void);
/* A later fact replaces an earlier fact with the same key. A NULL value adds nothing. */
void job_state_add(int job_state, const char *key, const char *value);
/* Call this just before the exec of the command. Readers block until the exec, or the exit. */
void job_state_add_ready(int job_state, char *const *environment);

struct job_state {
	pid_t pid; /* the job's supervisor */
	/*
	 * The next two are -1 while the state is closed, as a user may have more jobs than
	 * descriptors.
	 */
	/*
	 * The supervisor's directory in /proc. It never refers to a later process with the same
	 * pid.
	 */
	int process;
	int fd;
	const char *path; /* the memfd's path in /proc */
	ino_t inode;
	struct words facts;
};

struct job_states LIST_OF(struct job_state);

/* Finds the user's other jobs, in the order of their pids. The returned states are closed. */
int job_states_find(struct job_states *found, struct error *err);
/* Tells whether the job's processes have ended, while its berth may still be storing its work. */
bool job_state_is_finishing(const struct job_state *job_state);
/* Failures are reported in errno, which is ESRCH if the job no longer exists. */
int job_state_open(struct job_state *job_state);
void job_state_close(struct job_state *job_state);
/* Reads new facts into an open state. Returns false once the job has ended. */
bool job_state_refresh(struct job_state *job_state);
/* Use this inside the job's user namespace, where the supervisor's /proc entries are hidden. */
bool job_state_has_ended(struct job_state *job_state);
bool job_state_process_lives(const struct job_state *job_state);

/* Returns NULL if the fact is absent or empty. */
const char *job_state_get(const struct job_state *job_state, const char *key);
/* Returns false if value is NULL. */
bool job_state_has(const struct job_state *job_state, const char *key, const char *value);
double job_state_get_number(const struct job_state *job_state, const char *key);
/* Returns all values of a key that may repeat. */
struct words job_state_get_all(const struct job_state *job_state, const char *key);

/* Asks for SIGTERM to the job, and SIGKILL after the grace time. Failure is in errno. */
int job_state_request_stop(const struct job_state *job_state, double grace_seconds);
/* Continues the job's supervisor if it is suspended. */
void job_state_resume(const struct job_state *job_state);
