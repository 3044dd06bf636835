/*
 * What a running job tells ps, exec and stop: KEY=VALUE facts in a memfd that its berth holds, and
 * that is found through /proc. So there is no file to go stale, and no place to agree on.
 */
#pragma once

#include <sys/types.h>

#include "runtime/base/error.h"
#include "runtime/base/file.h"

/* For the job's own processes. With a descriptor of -1 these do nothing. */
int posting_create(void);
/* A later fact replaces an earlier one with its key. A value of NULL is left out. */
void posting_add(int posting, const char *key, const char *value);
/* From the process that is about to become the command. Readers wait until it has, or has ended. */
void posting_add_ready(int posting, char *const *environment);

struct posting {
	pid_t pid; /* its berth's */
	/* These are -1 unless it is open, as a user may have more jobs than descriptors. */
	int process; /* that one's directory in /proc, which a new process with its id does not get
		      */
	int fd;
	const char *path; /* of the memfd, in /proc */
	ino_t inode;
	struct words facts;
};

struct postings LIST_OF(struct posting);

/* The user's, in the order of their pids; but not our own. None of them is open. */
int postings_find(struct postings *found, struct error *err);
/* Failure is in errno, which is ESRCH if the job has gone. */
int posting_open(struct posting *posting);
void posting_close(struct posting *posting);
/* For an open one. False once the job has ended. */
bool posting_refresh(struct posting *posting);
/* For one in the job's user namespace, from whom the process of its berth is hidden. */
bool posting_says_ended(struct posting *posting);
bool posting_process_lives(const struct posting *posting);

/* NULL if it is absent or empty. */
const char *posting_fact(const struct posting *posting, const char *key);
double posting_number(const struct posting *posting, const char *key);
/* All the values of a key that may repeat. */
struct words posting_facts(const struct posting *posting, const char *key);

/* TERM for the job, and KILL after the grace time. Failure is in errno. */
int posting_ask_to_stop(const struct posting *posting, double grace_seconds);
