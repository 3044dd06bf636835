#include "launcher/submit/interactive_pod.h"

#include <math.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "launcher/submit/client.h"
#include "launcher/submit/kubectl.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define POLL_SECONDS_MIN 0.2
#define POLL_SECONDS_MAX 5.0
#define UNREACHABLE_SECONDS_MAX 600
/* The kubelet reports a container's end a moment after the connection has closed. */
#define ENDING_SECONDS 60
#define DIRECT_CONFIG "/dev/shm/berth-jupyter.py"

/* The local port is one of the dynamic ones, so that users who share a login host rarely clash. */
enum { POD_PORT = 8888, LOCAL_PORT_FIRST = 49152, LOCAL_PORTS = 16384 };

/* With --direct, $0 is the text of Jupyter's config. A pod's /dev/shm is always writable. */
static const char direct_script[] =
	"printf %s \"$0\" >" DIRECT_CONFIG " || exit 125; "
	"export JUPYTER_RUNTIME_DIR=/dev/shm/berth-jupyter; "
	"[ -w \"$HOME\" ] || export HOME=/dev/shm; "
	"for program in " JUPYTER_PROGRAMS "; do "
	"command -v $program >/dev/null && exec $program \"$@\"; done; "
	"echo 'berth: the image has none of " JUPYTER_PROGRAMS "; use one that has' >&2; exit 127";

static const int leaving_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

/* The guard deletes the Job once the pipe is closed. These are static for the signal handler. */
static pid_t guard;
static int to_guard = -1;

enum pod_state { POD_ABSENT, POD_WAITS, POD_RUNS, POD_ENDED };

struct pod {
	enum pod_state state;
	const char *name;
	int status;
	const char *reason;
};

int interactive_pod_prepare_jupyter(struct submission *self, struct jupyter *jupyter,
				    struct request *request, struct error *err)
{
	struct bytes config;

	/* kubectl port-forward enters the pod's own network, so no other pod need reach Jupyter. */
	jupyter->address = jupyter->address ? jupyter->address : JUPYTER_LOOPBACK;
	jupyter->port = jupyter->port ? jupyter->port : POD_PORT;
	self->interactive.token = jupyter->token;
	self->interactive.port = jupyter->port;
	list_add(&self->interactive.arguments, format("--port=%u", jupyter->port));
	if (!self->queue->direct)
		return 0;
	if (file_read(AT_FDCWD, path_installed(JUPYTER_CONFIG), MIB, &config) < 0)
		return fail_errno(err, "read %s", path_installed(JUPYTER_CONFIG));

	const struct words options = jupyter_options(jupyter, DIRECT_CONFIG);

	request->choices = (struct commands){ 0 };
	words_add(&request->command, "/bin/sh", "-c", direct_script, config.data);
	words_append(&request->command, &options);
	return 0;
}

static void delete_job(void)
{
	close(to_guard);
	waitpid(guard, NULL, 0);
}

static void leave(int number)
{
	delete_job();
	signal(number, SIG_DFL);
	raise(number);
}

/* Whoever calls this has blocked the signals, and they stay blocked in the guard. */
static int start_guard(const struct submission *self, struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0 || (guard = fork()) < 0) {
		error_set_errno(err, "prepare to end job %s", self->job_id);
		kubectl_delete_job(self);
		return -1;
	}
	if (guard == 0) {
		setsid();
		prctl(PR_SET_NAME, "job-guard");
		close(ends[1]);
		if (read(ends[0], &(char){ 0 }, 1) <= 0)
			kubectl_delete_job(self);
		_exit(0);
	}
	close(ends[0]);
	to_guard = ends[1];
	array_each (number, leaving_signals)
		if (signal(*number, leave) == SIG_IGN)
			signal(*number, SIG_IGN);
	return 0;
}

static int create_job(struct submission *self, struct error *err)
{
	sigset_t leaving, before;

	sigemptyset(&leaving);
	array_each (number, leaving_signals)
		sigaddset(&leaving, *number);
	sigprocmask(SIG_BLOCK, &leaving, &before);

	int result = kubernetes_backend.submit(self, err) < 0 ? -1 : start_guard(self, err);

	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

/* Kueue gives a Job a new pod after a preemption, so a pod that has a name is looked for by it. */
static int read_pod(const struct submission *self, struct pod *pod, struct error *err)
{
	const json_t *listing =
		kubectl_get(self, "pods", format("--selector=job-name=%s", self->job_id), err);
	const json_t *item;
	size_t index;

	pod->state = POD_ABSENT;
	json_array_foreach (json_object_get(listing, "items"), index, item) {
		const json_t *metadata = json_object_get(item, "metadata");
		const json_t *statuses =
			json_object_get(json_object_get(item, "status"), "containerStatuses");
		const json_t *state = json_object_get(json_array_get(statuses, 0), "state");
		const json_t *ending = json_object_get(state, "terminated");
		const char *name = json_text_at(metadata, "name");

		if (!name || (pod->name ? !equal(name, pod->name)
					: json_text_at(metadata, "deletionTimestamp") != NULL))
			continue;
		pod->state = ending				 ? POD_ENDED
			     : json_object_get(state, "running") ? POD_RUNS
								 : POD_WAITS;
		pod->name = pod->state == POD_WAITS ? pod->name : name;
		pod->status = (int)json_count_at(ending, "exitCode");
		pod->reason = json_text_at(ending, "reason");
	}
	return listing ? 0 : -1;
}

/* Returns 1 once the pod has started, and 0 before. */
static int check_start(struct submission *self, struct pod *pod, struct error *err)
{
	int ended = kubernetes_backend.poll(self, err);

	if (ended < 0 || read_pod(self, pod, err) < 0)
		return -1;
	if (ended && !pod->name)
		return fail(err, "it ended before its pod had started; %s",
			    self->ending ? self->ending : "submit it again");
	return pod->name != NULL;
}

static int check_end(struct submission *self, struct pod *pod, struct error *err)
{
	return read_pod(self, pod, err) < 0 ? -1
					    : pod->state == POD_ENDED || pod->state == POD_ABSENT;
}

/* Returns what check does, or 0 after that many seconds. */
static int await(struct submission *self, struct pod *pod,
		 int (*check)(struct submission *, struct pod *, struct error *), double seconds,
		 struct error *err)
{
	double pause = POLL_SECONDS_MIN, answered_at = clock_now(),
	       deadline = answered_at + seconds;

	for (int result; (result = check(self, pod, err)) <= 0;
	     pause = MIN(1.2 * pause, POLL_SECONDS_MAX)) {
		if (result == 0)
			answered_at = clock_now();
		else if (err->number != EAGAIN ||
			 clock_now() > answered_at + UNREACHABLE_SECONDS_MAX)
			return fail_within(err, "wait for job %s", self->job_id);
		if (clock_now() >= deadline)
			return 0;
		clock_sleep(pause);
	}
	return 1;
}

/* Prints the pod's log from an offset on, and returns the log's size. */
static size_t print_log(const struct submission *self, const struct pod *pod, size_t from)
{
	struct words argv = kubectl_plain_command(self);
	struct spawned child;
	struct error ignored;

	words_add(&argv, "logs", pod->name);
	if (spawn_run((struct spawn){ .argv = argv.items }, &child, &ignored) < 0 ||
	    child.answer.size < from)
		return from;
	write_all(STDOUT_FILENO, child.answer.data + from, child.answer.size - from);
	return child.answer.size;
}

/* kubectl attach shows nothing that came before it, so the prompt is taken from the log. */
static int attach(struct submission *self, struct pod *pod, struct error *err)
{
	struct words argv = kubectl_plain_command(self);
	size_t printed = print_log(self, pod, 0);

	if (pod->state == POD_ENDED)
		return 0;
	words_add(&argv, "attach", "--quiet", "--stdin", isatty(STDIN_FILENO) ? "--tty" : NULL,
		  pod->name);

	int status = client_run_in_foreground(&argv, err);
	int ended = status < 0 ? -1 : await(self, pod, check_end, status ? 0 : ENDING_SECONDS, err);

	if (ended == 0)
		return fail(err, "kubectl attach %s, so job %s is being ended; submit it again%s",
			    status ? "failed" : "lost the pod", self->job_id,
			    status ? ", and if that was forbidden, ask for the right to pods/attach"
				   : "");
	if (status > 0 && pod->state == POD_ENDED)
		print_log(self, pod, printed);
	return ended < 0 ? -1 : 0;
}

static void announce(const struct submission *self, const struct pod *pod)
{
	unsigned port = LOCAL_PORT_FIRST + (unsigned)(text_hash(pod->name, 0) % LOCAL_PORTS);
	struct words direct = kubectl_plain_command(self), through_ssh = { 0 }, tunnels = { 0 };
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	words_add(&direct, "port-forward", format("pod/%s", pod->name),
		  format("%u:%u", port, self->interactive.port));
	/* With -t, kubectl ends when ssh does. */
	words_add(&through_ssh, "ssh", "-t", "-L", format("%u:127.0.0.1:%u", port, port),
		  format("%s@%s", self->context->user.identity.user, host),
		  text_shell_line(&direct));
	direct.items[0] = "kubectl";
	words_add(&tunnels, text_shell_line(&direct), text_shell_line(&through_ssh));
	jupyter_announce(format("pod %s", pod->name), &tunnels, port, self->interactive.token);
}

/* Jupyter logs its address when it has begun to listen. */
static int follow_jupyter(struct submission *self, struct pod *pod, struct error *err)
{
	struct words argv = kubectl_plain_command(self);
	const char *address = format(":%u/", self->interactive.port);
	struct spawned child;

	words_add(&argv, "logs", "--follow", pod->name);
	if (spawn_start((struct spawn){ .argv = argv.items }, &child, err) < 0)
		return -1;

	auto_fclose FILE *log = fdopen(child.output, "r");
	auto_free char *line = NULL;

	for (size_t size = 0; log && getline(&line, &size, log) > 0;) {
		fputs(line, stderr);
		if (address && strstr(line, address)) {
			announce(self, pod);
			address = NULL;
		}
	}
	waitpid(child.pid, &child.status, 0);
	/* An idle log may break off, which is no reason to end the server. */
	if (!address)
		return await(self, pod, check_end, HUGE_VAL, err);

	int ended = await(self, pod, check_end, child.status ? 0 : ENDING_SECONDS, err);

	return ended ? ended
		     : fail(err,
			    "kubectl logs broke off before Jupyter had started, so job %s is "
			    "being ended; submit it again",
			    self->job_id);
}

static int attend(struct submission *self, struct error *err)
{
	struct pod pod = { .state = POD_ABSENT };

	say("job %s is queued; Ctrl-C ends it", self->job_id);
	if (await(self, &pod, check_start, HUGE_VAL, err) < 0 ||
	    (self->queue->jupyter ? follow_jupyter(self, &pod, err) : attach(self, &pod, err)) < 0)
		return -1;
	if (pod.state == POD_ABSENT)
		return fail(err,
			    "the pod of job %s was taken away, as at a preemption; submit it again",
			    self->job_id);
	if (pod.reason && !text_matches(pod.reason, "Completed Error"))
		say_error("job %s has ended; Kubernetes calls it %s", self->job_id, pod.reason);
	return pod.status;
}

int interactive_pod_run(struct submission *self, struct error *err)
{
	if (create_job(self, err) < 0)
		return -1;

	int status = attend(self, err);

	delete_job();
	return status;
}
