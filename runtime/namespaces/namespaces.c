#include "runtime/namespaces/namespaces.h"

#include <net/if.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/host/userns_diagnosis.h"

static const struct {
	int flag;
	const char *name;
} kinds[NAMESPACE_KINDS] = {
	[NAMESPACE_USER] = { CLONE_NEWUSER, "ns/user" },
	[NAMESPACE_PID] = { CLONE_NEWPID, "ns/pid" },
	[NAMESPACE_MOUNT] = { CLONE_NEWNS, "ns/mnt" },
	[NAMESPACE_NET] = { CLONE_NEWNET, "ns/net" },
	[NAMESPACE_IPC] = { CLONE_NEWIPC, "ns/ipc" },
	[NAMESPACE_UTS] = { CLONE_NEWUTS, "ns/uts" },
};

static int flags_of(const struct plan *plan)
{
	return CLONE_NEWUSER | CLONE_NEWNS | plan->namespaces;
}

bool namespace_is_planned(const struct plan *plan, enum namespace_kind kind)
{
	return flags_of(plan) & kinds[kind].flag;
}

static int raise_loopback(struct error *err)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_RUNNING };

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return fail_errno(err, "raise the loopback interface for --unshare net");
	return 0;
}

/* Supplementary groups stay unmapped, but still grant access to their files and devices. */
int namespaces_map_identity(const struct identity *self, struct error *err)
{
	if (file_write_control(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 ||
	    file_write_control(AT_FDCWD, "/proc/self/uid_map",
			       format("%u %u 1", inner_uid(self), self->uid)) < 0 ||
	    file_write_control(AT_FDCWD, "/proc/self/gid_map",
			       format("%u %u 1", inner_gid(self), self->gid)) < 0)
		return userns_diagnose(err);
	return 0;
}

pid_t namespaces_fork(const struct plan *plan, const struct namespaces *existing, struct error *err)
{
	int flags = existing->fds[NAMESPACE_USER] < 0 ? flags_of(plan) : 0;
	/*
	 * With clone instead of fork and unshare, the child itself is the first in a PID namespace.
	 */
	pid_t child = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);

	return child < 0 ? userns_diagnose(err) : child;
}

int namespaces_join(const struct namespaces *existing, enum namespace_kind first,
		    enum namespace_kind last)
{
	for (enum namespace_kind kind = first; kind <= last; kind++)
		if (existing->fds[kind] >= 0 && setns(existing->fds[kind], kinds[kind].flag) < 0)
			return -1;
	return 0;
}

int namespaces_enter(const struct plan *plan, const struct namespaces *existing, struct error *err)
{
	if (namespaces_join(existing, NAMESPACE_USER, NAMESPACE_UTS) < 0)
		return fail_errno(err, "join the namespaces of the other ranks");
	if (existing->fds[NAMESPACE_MOUNT] >= 0)
		return 0;
	if (existing->fds[NAMESPACE_USER] < 0) {
		if (namespaces_map_identity(&plan->identity, err) < 0)
			return -1;
	} else if (unshare(flags_of(plan) & ~CLONE_NEWUSER) < 0) {
		return fail_errno(err, "make a mount namespace beside those of the other ranks");
	}
	return plan->namespaces & CLONE_NEWNET ? raise_loopback(err) : 0;
}

void namespaces_send(const struct plan *plan, int socket)
{
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++) {
		if (!namespace_is_planned(plan, kind))
			continue;

		auto_close int fd =
			open(format("/proc/self/%s", kinds[kind].name), O_RDONLY | O_CLOEXEC);

		if (fd < 0 || descriptor_send(socket, fd) < 0)
			return;
	}
}

void namespaces_receive(const struct plan *plan, int socket, struct namespaces *held)
{
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++) {
		auto_close int fd =
			namespace_is_planned(plan, kind) ? descriptor_receive(socket) : -1;

		if (held->fds[kind] < 0)
			held->fds[kind] = take_fd(&fd);
	}
}

void namespaces_hold(const struct plan *plan, pid_t child, struct namespaces *held)
{
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++)
		if (namespace_is_planned(plan, kind))
			held->fds[kind] = open(format("/proc/%d/%s", child, kinds[kind].name),
					       O_RDONLY | O_CLOEXEC);
}

void namespaces_publish(const struct namespaces *held, int job_state)
{
	/* The user namespace is published last, so its presence shows that the list is complete. */
	for (int kind = NAMESPACE_KINDS - 1; kind >= 0; kind--)
		job_state_add(job_state, kinds[kind].name,
			      held->fds[kind] < 0 ? "" : format("fd/%d", held->fds[kind]));
}

int namespaces_borrow(const struct job_state *job, struct namespaces *borrowed)
{
	*borrowed = (struct namespaces)NAMESPACES_NONE;
	if (!job_state_get(job, kinds[NAMESPACE_USER].name) ||
	    !job_state_get(job, kinds[NAMESPACE_MOUNT].name))
		return errno = EAGAIN, -1;
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++) {
		const char *path = job_state_get(job, kinds[kind].name);

		if (path &&
		    (borrowed->fds[kind] = openat(job->process, path, O_RDONLY | O_CLOEXEC)) < 0)
			return -1;
	}
	return 0;
}

void namespaces_close(struct namespaces *held)
{
	array_each (fd, held->fds)
		close_fd(fd);
}
