/*
 * The loop in which threads take FUSE requests from the kernel. A job that is loading its libraries
 * sends one request at a time, and waking a thread on an idle CPU takes longer than most replies.
 * So the first thread spins between requests, and wakes the others only when it falls behind.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

struct fuse_session;

struct request_loop {
	struct fuse_session *session;
	bool have_spare_cpu;
	double no_spin_until; /* used only by the first thread */
	sem_t wakeups;
	atomic_int sleeping, polling; /* how many helpers do each */
	_Atomic double slow_until;
};

void request_loop_init(struct request_loop *loop, struct fuse_session *session);
/* Each thread calls this, one with is_first. Returns when the mount ends. Failure is in errno. */
int request_loop_run(struct request_loop *loop, bool is_first);
