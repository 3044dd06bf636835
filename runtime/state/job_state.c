#include "runtime/state/job_state.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/host/processes.h"
#include "runtime/state/stop_request.h"

#define TITLE "berth-job-1"
#define PROCESS_NAME "berth"
#define JOB_STATE_MAX (64 * MIB)

int job_state_create(void)
{
	int job_state = memfd_create(TITLE, MFD_CLOEXEC);

	fcntl(job_state, F_SETFL, O_APPEND);
	/* Readers look for this process name, whichever name berth was started under. */
	prctl(PR_SET_NAME, PROCESS_NAME);
	return job_state;
}

void job_state_add(int job_state, const char *key, const char *value)
{
	const char *fact = job_state >= 0 && value ? format("%s=%s", key, value) : NULL;

	if (fact)
		write_all(job_state, fact, strlen(fact) + 1);
}

static void lock(int job_state, short type)
{
	fcntl(job_state, F_SETLKW, &(struct flock){ .l_type = type });
}

void job_state_add_ready(int job_state, char *const *environment)
{
	auto_free char *text = NULL;
	size_t size = 0;
	auto_fclose FILE *facts = job_state < 0 ? NULL : open_memstream(&text, &size);

	if (!facts)
		return;
	/* The exec closes the descriptor, which releases the lock. */
	lock(job_state, F_WRLCK);
	for (; *environment; environment++)
		fprintf(facts, "env=%s%c", *environment, 0);
	fprintf(facts, "ready=yes%c", 0);
	if (fflush(facts) == 0)
		write_all(job_state, text, size);
}

const char *job_state_get(const struct job_state *job_state, const char *key)
{
	struct words values = job_state_get_all(job_state, key);

	return values.count && *values.items[values.count - 1] ? values.items[values.count - 1]
							       : NULL;
}

bool job_state_has(const struct job_state *job_state, const char *key, const char *value)
{
	const char *own = job_state_get(job_state, key);

	return own && value && equal(own, value);
}

double job_state_get_number(const struct job_state *job_state, const char *key)
{
	const char *text = job_state_get(job_state, key);

	return text ? strtod(text, NULL) : 0;
}

struct words job_state_get_all(const struct job_state *job_state, const char *key)
{
	return words_values(&job_state->facts, key);
}

/* This checks the memfd, which neither a zombie nor a new process with the same pid has. */
bool job_state_process_lives(const struct job_state *job_state)
{
	struct stat status;

	return job_state->path && stat(job_state->path, &status) == 0 &&
	       status.st_ino == job_state->inode;
}

bool job_state_is_finishing(const struct job_state *job_state)
{
	return job_state_get(job_state, "ended");
}

bool job_state_refresh(struct job_state *job_state)
{
	struct stat status;
	size_t known = 0;

	list_each (fact, &job_state->facts)
		known += strlen(*fact) + 1;
	lock(job_state->fd, F_RDLCK);

	size_t size = fstat(job_state->fd, &status) < 0 || (size_t)status.st_size > JOB_STATE_MAX
			      ? 0
			      : (size_t)status.st_size - known;
	char *text = size ? allocate_permanent(size + 1) : NULL;

	if (size && read_all_at(job_state->fd, text, size, known) == 0)
		for (size_t at = 0; at + strlen(text + at) < size; at += strlen(text + at) + 1)
			list_add(&job_state->facts, text + at);
	lock(job_state->fd, F_UNLCK);
	return job_state_process_lives(job_state) && !job_state_is_finishing(job_state);
}

bool job_state_has_ended(struct job_state *job_state)
{
	job_state_refresh(job_state);
	return job_state_is_finishing(job_state);
}

int job_state_open(struct job_state *job_state)
{
	job_state->process = open(proc_path(job_state->pid, "").text, O_LIST);
	job_state->fd = job_state->process < 0 ? -1 : open(job_state->path, O_RDONLY | O_CLOEXEC);
	if (job_state->fd >= 0 && job_state_process_lives(job_state))
		return 0;
	errno = errno == EMFILE && job_state->fd < 0 ? EMFILE : ESRCH;
	job_state_close(job_state);
	return -1;
}

void job_state_close(struct job_state *job_state)
{
	close_fd(&job_state->process);
	close_fd(&job_state->fd);
}

static bool find_memfd(struct job_state *job_state)
{
	const struct proc_path directory = proc_path(job_state->pid, "fd");
	auto_closedir DIR *listing = directory_open(AT_FDCWD, directory.text);
	struct stat status;

	for (const struct dirent *entry; listing && (entry = directory_next(listing));) {
		const char *link = path_link(dirfd(listing), entry->d_name);

		if (link && equal(link, "/memfd:" TITLE " (deleted)") &&
		    fstatat(dirfd(listing), entry->d_name, &status, 0) == 0) {
			job_state->path = path_join(directory.text, entry->d_name);
			job_state->inode = status.st_ino;
			return true;
		}
	}
	return false;
}

/*
 * Adds the process if it supervises a job. The supervisor's children hold the memfd too until their
 * exec, so the pid must match. Fails only for lack of descriptors.
 */
static int add_if_job(pid_t pid, struct job_states *found)
{
	struct job_state job_state = { .pid = pid };
	char program[32];

	errno = 0;
	if (pid == getpid() ||
	    file_read_head(AT_FDCWD, proc_path(pid, "comm").text, program, sizeof program) < 0 ||
	    !equal(program, PROCESS_NAME "\n") || !find_memfd(&job_state) ||
	    job_state_open(&job_state) < 0)
		return errno == EMFILE ? -1 : 0;
	job_state_refresh(&job_state);
	job_state_close(&job_state);
	if (job_state_process_lives(&job_state) &&
	    (pid_t)job_state_get_number(&job_state, "pid") == pid)
		list_add(found, job_state);
	return 0;
}

int job_states_find(struct job_states *found, struct error *err)
{
	auto_closedir DIR *proc = directory_open(AT_FDCWD, "/proc");
	uid_t user = geteuid();
	struct stat status;

	*found = (struct job_states){ 0 };
	if (!proc)
		return fail_errno(err, "look for your jobs in /proc");
	for (const struct dirent *entry; (entry = directory_next(proc));)
		if (*entry->d_name >= '1' && *entry->d_name <= '9' &&
		    fstatat(dirfd(proc), entry->d_name, &status, 0) == 0 && status.st_uid == user &&
		    add_if_job((pid_t)strtol(entry->d_name, NULL, 10), found) < 0)
			return fail_errno(err, "look for your jobs in /proc");
	return 0;
}

/* A needless SIGCONT would cancel the stop with which a tracer attaches, and so hang it. */
void job_state_resume(const struct job_state *job_state)
{
	struct process_stat supervisor;

	if (process_read_stat(job_state->pid, &supervisor) && supervisor.state == 'T' &&
	    job_state_process_lives(job_state))
		kill(job_state->pid, SIGCONT);
}

int job_state_request_stop(const struct job_state *job_state, double grace_seconds)
{
	scoped(job_state_close) struct job_state job = *job_state;
	siginfo_t info = { .si_signo = SIGTERM, .si_code = SI_QUEUE };

	info.si_value = stop_request_encode(grace_seconds);
	if (job_state_open(&job) < 0)
		return -1;
	if (syscall(CALL_PIDFD_SEND_SIGNAL, job.process, SIGTERM, &info, 0) < 0) {
		if (!job_state_process_lives(&job))
			return errno = ESRCH, -1;
		if (sigqueue(job.pid, SIGTERM, info.si_value) < 0)
			return -1;
	}
	job_state_resume(&job);
	return 0;
}
