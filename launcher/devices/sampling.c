#include "launcher/devices/sampling.h"

#include <sys/wait.h>

#include "launcher/devices/leases.h"
#include "launcher/devices/usage.h"
#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Sampling starts after this delay, so that it costs a short job nothing. */
#define FIRST_SECONDS 0.5
#define FIRST_ANSWER_SECONDS 0.1
#define INTERVAL_SECONDS 1.0
/* The delay before restarting a hook that answered once and exited, or that a signal ended. */
#define RESTART_SECONDS 15

/* Sampling goes on for days, so it must not allocate permanent memory for each sample. */
struct sampler {
	const struct hook *hook;
	const char *request;
	pid_t pid;
	size_t helper; /* its index in sampling.helpers */
	int output;    /* -1 unless the hook is running */
	double start_at;
	size_t size;
	char unread[16 * KIB];
};

static void start(struct sampler *sampler)
{
	auto_close int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct spawned child;
	struct error ignored;

	sampler->start_at = clock_now() + RESTART_SECONDS;
	if (spawn_start((struct spawn){ (const char *[]){ sampler->hook->program, "usage", NULL },
					.input = sampler->request, .own_group = true,
					.errors = null_fd },
			&child, &ignored) < 0)
		return;
	fcntl(child.output, F_SETFL, O_NONBLOCK);
	sampler->output = child.output;
	sampler->size = 0;
	sampler->pid = child.pid;
}

/* The job's supervisor reaps the hook's process, and may have done so already. */
static void stop(struct sampler *sampler)
{
	siginfo_t info;

	if (sampler->output >= 0 &&
	    waitid(P_PID, (id_t)sampler->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
		kill(-sampler->pid, SIGKILL);
	close_fd(&sampler->output);
}

static void record(const struct sampling *self, const struct hook *hook, const json_t *answer)
{
	const json_t *sample;
	size_t index;

	json_array_foreach (json_object_get(answer, "devices"), index, sample)
		list_each (device, self->devices)
			if (device->hook == hook && json_text_at(sample, "id") &&
			    equal(json_text_at(sample, "id"), device->id))
				usage_record(device->usage, sample, clock_now() - self->started_at);
}

/* An incomplete object stays in the buffer. Invalid output fills the buffer, which stops the
 * hook. */
static void take_answers(const struct sampling *self, struct sampler *sampler)
{
	for (;;) {
		json_error_t end;
		json_auto_t *answer =
			json_loadb(sampler->unread, sampler->size, JSON_DISABLE_EOF_CHECK, &end);

		if (!answer)
			return;
		record(self, sampler->hook, answer);
		sampler->size -= (size_t)end.position;
		memmove(sampler->unread, sampler->unread + end.position, sampler->size);
	}
}

/* One read at a time, so that a hook that never pauses cannot keep berth from its job. */
static void collect(const struct sampling *self, struct sampler *sampler)
{
	ssize_t got = read(sampler->output, sampler->unread + sampler->size,
			   sizeof sampler->unread - sampler->size);

	if (got > 0) {
		sampler->size += (size_t)got;
		take_answers(self, sampler);
	} else if (got == 0 || errno != EAGAIN) {
		stop(sampler);
	}
}

static double poll_samplers(void *context)
{
	const struct sampling *self = context;
	double rest = INTERVAL_SECONDS;

	list_each (sampler, &self->samplers) {
		if ((*sampler)->output >= 0) {
			collect(self, *sampler);
		} else if (clock_now() >= (*sampler)->start_at) {
			start(*sampler);
			self->helpers.pids[(*sampler)->helper] = (*sampler)->pid;
			rest = FIRST_ANSWER_SECONDS;
		}
	}
	return clock_now() + rest;
}

static bool is_sampled(const struct device *device, bool for_each_rank)
{
	return device->hook && hook_knows(device->hook, "usage") &&
	       (for_each_rank || !holders_count(device, SAME_STEP));
}

static void add_sampler(struct sampling *self, const struct hook *hook, json_t *request,
			bool for_each_rank)
{
	struct words ids = { 0 };

	list_each (sampler, &self->samplers)
		if ((*sampler)->hook == hook)
			return;
	list_each (device, self->devices)
		if (device->hook == hook && is_sampled(device, for_each_rank))
			list_add(&ids, device->id);
	json_object_set_new(request, "devices", json_from_words(&ids));
	json_object_set_new(request, "interval_seconds", json_real(INTERVAL_SECONDS));

	struct sampler *sampler = allocate_permanent(sizeof *sampler);

	sampler->hook = hook;
	sampler->request = hook_request_text(hook, "usage", request);
	sampler->helper = self->helpers.count;
	processes_add(&self->helpers, 0);
	sampler->output = -1;
	list_add(&self->samplers, sampler);
}

struct periodic_task sampling_prepare(struct sampling *self, struct devices *devices,
				      json_t *request, bool for_each_rank, int job_state)
{
	*self = (struct sampling){ devices, .started_at = clock_now() };
	list_each (device, devices)
		if (is_sampled(device, for_each_rank))
			add_sampler(self, device->hook, request, for_each_rank);
	if (self->samplers.count)
		usage_share(devices, job_state);
	if (!self->samplers.count || !devices->items[0].usage)
		return (struct periodic_task){ 0 };
	return (struct periodic_task){ poll_samplers, self, self->started_at + FIRST_SECONDS };
}

void sampling_finish(struct sampling *self)
{
	list_each (sampler, &self->samplers) {
		if ((*sampler)->output >= 0)
			collect(self, *sampler);
		stop(*sampler);
	}
	processes_free(&self->helpers);
}
