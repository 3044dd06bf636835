/* Making and joining a job's namespaces. */
#pragma once

#include <sched.h>

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"
#include "runtime/state/job_state.h"

/* Those that can be joined, in the order of joining. */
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
	int fds[NAMESPACE_KINDS]; /* or -1 */
};

#define NAMESPACES_NONE                                                                            \
	{                                                                                          \
		{                                                                                  \
			-1, -1, -1, -1, -1, -1                                                     \
		}                                                                                  \
	}

bool namespace_is_planned(const struct plan *plan, enum namespace_kind kind);

/* Like fork. Unless there are namespaces to join, the child is born in new ones. */
pid_t namespaces_fork(const struct plan *plan, const struct namespaces *existing,
		      struct error *err);
/* In that child: joins those that exist, and makes and readies the others. */
int namespaces_enter(const struct plan *plan, const struct namespaces *existing, struct error *err);

/* In a new user namespace: maps the user to itself, or to root. */
int namespaces_map_identity(const struct identity *self, struct error *err);

/* From the child to berth, which keeps what it lacks. If the child fails first, it gets none. */
void namespaces_send(const struct plan *plan, int socket);
void namespaces_receive(const struct plan *plan, int socket, struct namespaces *held);
/* The same for a child that was born in them all, without waiting for it. */
void namespaces_hold(const struct plan *plan, pid_t child, struct namespaces *held);
/* From one berth to another, through the job's posting. Failure is in errno. */
void namespaces_publish(const struct namespaces *held, int job_state);
int namespaces_borrow(const struct job_state *job, struct namespaces *borrowed);
/* Those from first up to last that there are. Failure is in errno. */
int namespaces_join(const struct namespaces *existing, enum namespace_kind first,
		    enum namespace_kind last);
void namespaces_close(struct namespaces *held);
