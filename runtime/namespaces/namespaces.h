/* Creates and joins a job's namespaces. */
#pragma once

#include <sched.h>

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"
#include "runtime/state/job_state.h"

/* The namespaces that can be joined, in the order in which they must be joined. */
enum namespace_kind {
	NAMESPACE_USER,
	NAMESPACE_PID,
	NAMESPACE_MOUNT,
	NAMESPACE_NET,
	NAMESPACE_IPC,
	NAMESPACE_UTS,
	NAMESPACE_KINDS
};

struct namespaces {
	int fds[NAMESPACE_KINDS]; /* -1 for a namespace that is not held */
};

#define NAMESPACES_NONE                                                                            \
	{                                                                                          \
		{                                                                                  \
			-1, -1, -1, -1, -1, -1                                                     \
		}                                                                                  \
	}

bool namespace_is_planned(const struct plan *plan, enum namespace_kind kind);

/* Works like fork. Unless there are namespaces to join, the child starts in new namespaces. */
pid_t namespaces_fork(const struct plan *plan, const struct namespaces *existing,
		      struct error *err);
/* Call this in that child. It joins the existing namespaces, and creates and sets up the others. */
int namespaces_enter(const struct plan *plan, const struct namespaces *existing, struct error *err);

/* Call this in a new user namespace. It maps the user to the same ids, or to root. */
int namespaces_map_identity(const struct identity *self, struct error *err);

/*
 * The child sends its namespaces, and berth keeps those that it does not hold yet. If the child
 * fails first, berth receives none.
 */
void namespaces_send(const struct plan *plan, int socket);
void namespaces_receive(const struct plan *plan, int socket, struct namespaces *held);
/* Opens the namespaces of a child that was cloned into all of them, without waiting for it. */
void namespaces_hold(const struct plan *plan, pid_t child, struct namespaces *held);
/* These pass namespaces to another berth through the job state. Failures are reported in errno. */
void namespaces_publish(const struct namespaces *held, int job_state);
int namespaces_borrow(const struct job_state *job, struct namespaces *borrowed);
/* Joins the existing namespaces from first to last. Failures are reported in errno. */
int namespaces_join(const struct namespaces *existing, enum namespace_kind first,
		    enum namespace_kind last);
void namespaces_close(struct namespaces *held);
