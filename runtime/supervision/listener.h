/*
 * A socket on which the job can call its supervisor. It lies in the job's scratch, which no other
 * user can enter. A call arrives as SIGIO, so a job that makes none costs no process or thread.
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/host/processes.h"
#include "runtime/state/scratch.h"

/* serve runs in a new process for each call, with all signals blocked. It may be NULL. */
struct call_handler {
	void (*serve)(int connection, const char *scratch, const void *context);
	const void *context;
};

struct listener {
	struct call_handler handler;
	const struct scratch *scratch;
	int socket;
	struct processes servers; /* those that may still be serving a call */
};

/* SIGIO must be blocked. Without a handler this does nothing. */
int listener_open(struct listener *self, struct error *err);
/* Starts to serve every call that waits. */
void listener_accept(struct listener *self);
/* The calls that are being served go on until their callers hang up. */
void listener_close(struct listener *self);
