#include "runtime/supervision/monitor.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "runtime/base/clock.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/limits/cgroup.h"

/* A job that ends before the first check costs no monitoring. */
#define FIRST_SECONDS 0.04
#define REST_SECONDS 0.5
#define REST_FACTOR 2000

static bool takes_memory(const struct mount *mount)
{
	return mount->kind == MOUNT_TMPFS && !mount->read_only;
}

int monitor_open(struct monitor *self, const char *cgroup, int *containers_socket)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return -1;
	self->socket = pair[0];
	*containers_socket = pair[1];
	self->memory_places.scratch = self->scratch->locked_dir.fd;
	self->memory_places.job_started = time(NULL);
	self->oom = oom_counter_start(cgroup);
	self->cgroup_is_known = cgroup;
	return 0;
}

void monitor_send_mounts(const struct plan *plan, int socket)
{
	list_each (mount, &plan->mounts) {
		auto_close int top = takes_memory(mount) ? open(mount->target, O_LIST) : -1;

		if (takes_memory(mount) && (top < 0 || descriptor_send(socket, top) < 0))
			return;
	}
}

/* The descriptors arrive in the order of the plan's mounts. */
static void receive_mounts(struct monitor *self)
{
	for (int top; (top = descriptor_receive(self->socket)) >= 0;)
		list_add(&self->memory_places.mounts, top);
}

static void check_neighbours(struct monitor *self)
{
	scoped(processes_free) struct processes helpers = { 0 };

	processes_add(&helpers, self->watch->server);
	processes_add(&helpers, self->watch->guard);
	for (size_t i = 0; i < self->other_helpers->count; i++)
		processes_add(&helpers, self->other_helpers->pids[i]);
	for (size_t i = 0; i < self->watch->listener->servers.count; i++)
		processes_add(&helpers, self->watch->listener->servers.pids[i]);
	oom_counter_check_neighbours(&self->oom, &self->watch->job, &helpers);
}

static double check_job(void *context)
{
	struct monitor *self = context;

	/* Even a job without a limit can lose a process when the node runs out of memory. */
	if (!self->cgroup_is_known) {
		struct cgroup memory, cpu;

		cgroup_find(&memory, &cpu);
		self->oom = oom_counter_start(memory.path);
		self->cgroup_is_known = true;
	}

	double start = clock_thread_cpu();

	receive_mounts(self);
	check_neighbours(self);
	scratch_note_free_space(self->scratch);
	return clock_now() + MAX(REST_SECONDS, REST_FACTOR * (clock_thread_cpu() - start));
}

struct periodic_task monitor_task(struct monitor *self)
{
	return (struct periodic_task){ check_job, self, clock_now() + FIRST_SECONDS };
}

void monitor_finish(struct monitor *self)
{
	struct descriptors *tops = &self->memory_places.mounts;
	size_t next = 0;

	receive_mounts(self);
	list_each (mount, &self->plan->mounts) {
		if (!takes_memory(mount) || next == tops->count)
			continue;
		if (equal(mount->target, "/dev"))
			self->scratch->dev = take_fd(&tops->items[next]);
		close_fd(&tops->items[next++]);
	}
	self->oom_kills = oom_counter_kills(&self->oom);
	if (self->oom_kills)
		check_neighbours(self);
}
