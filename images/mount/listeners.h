/*
 * The threads that take requests from the kernel. A job that is loading its libraries asks one
 * thing at a time, and waking a sleeping thread on a sleeping CPU takes longer than most answers.
 * So one thread stays up between requests, and the others are called in only when it falls behind.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

struct fuse_session;

struct listeners {
	struct fuse_session *session;
	bool have_spare_cpu;
	double crowded_until; /* the first thread's own */
	sem_t calls;
	atomic_int resting;
	_Atomic double slow_until;
};

void listeners_init(struct listeners *listeners, struct fuse_session *session);
/* For each thread, one of which is the first. Returns when the mount ends. Failure is in errno. */
int listeners_serve(struct listeners *listeners, bool is_first);
