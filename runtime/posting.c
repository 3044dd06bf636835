#include "runtime/posting.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/processes.h"
#include "runtime/supervise.h"

#define TITLE "berth-job-1"
#define PROCESS_NAME "berth"
#define POSTING_MAX (64 * MIB)

int posting_create(void)
{
	int posting = memfd_create(TITLE, MFD_CLOEXEC);

	fcntl(posting, F_SETFL, O_APPEND);
	/* Whatever name it was started by. */
	prctl(PR_SET_NAME, PROCESS_NAME);
	return posting;
}

void posting_add(int posting, const char *key, const char *value)
{
	const char *fact = posting >= 0 && value ? format("%s=%s", key, value) : NULL;

	if (fact)
		write_all(posting, fact, strlen(fact) + 1);
}

static void lock(int posting, short type)
{
	fcntl(posting, F_SETLKW, &(struct flock){ .l_type = type });
}

void posting_add_ready(int posting, char *const *environment)
{
	auto_free char *text = NULL;
	size_t size = 0;
	auto_fclose FILE *facts = posting < 0 ? NULL : open_memstream(&text, &size);

	if (!facts)
		return;
	/* The exec closes the descriptor, and that ends the lock. */
	lock(posting, F_WRLCK);
	for (; *environment; environment++)
		fprintf(facts, "env=%s%c", *environment, 0);
	fprintf(facts, "ready=yes%c", 0);
	if (fflush(facts) == 0)
		write_all(posting, text, size);
}

const char *posting_fact(const struct posting *posting, const char *key)
{
	struct words values = posting_facts(posting, key);

	return values.count && *values.items[values.count - 1] ? values.items[values.count - 1]
							       : NULL;
}

double posting_number(const struct posting *posting, const char *key)
{
	const char *text = posting_fact(posting, key);

	return text ? strtod(text, NULL) : 0;
}

struct words posting_facts(const struct posting *posting, const char *key)
{
	return words_values(&posting->facts, key);
}

/* A zombie has no descriptors, and a new process with the same id has not this one. */
bool posting_process_lives(const struct posting *posting)
{
	struct stat status;

	return posting->path && stat(posting->path, &status) == 0 &&
	       status.st_ino == posting->inode;
}

bool posting_refresh(struct posting *posting)
{
	struct stat status;
	size_t known = 0;

	list_each (fact, &posting->facts)
		known += strlen(*fact) + 1;
	lock(posting->fd, F_RDLCK);

	size_t size = fstat(posting->fd, &status) < 0 || (size_t)status.st_size > POSTING_MAX
			      ? 0
			      : (size_t)status.st_size - known;
	char *text = size ? lasting(size + 1) : NULL;

	if (size && read_all_at(posting->fd, text, size, known) == 0)
		for (size_t at = 0; at + strlen(text + at) < size; at += strlen(text + at) + 1)
			list_add(&posting->facts, text + at);
	lock(posting->fd, F_UNLCK);
	return posting_process_lives(posting) && !posting_fact(posting, "ended");
}

bool posting_says_ended(struct posting *posting)
{
	posting_refresh(posting);
	return posting_fact(posting, "ended");
}

int posting_open(struct posting *posting)
{
	posting->process = open(proc_path(posting->pid, "").text, O_LIST);
	posting->fd = posting->process < 0 ? -1 : open(posting->path, O_RDONLY | O_CLOEXEC);
	if (posting->fd >= 0 && posting_process_lives(posting))
		return 0;
	errno = errno == EMFILE && posting->fd < 0 ? EMFILE : ESRCH;
	posting_close(posting);
	return -1;
}

void posting_close(struct posting *posting)
{
	close_fd(&posting->process);
	close_fd(&posting->fd);
}

static bool find_memfd(struct posting *posting)
{
	const struct proc_path directory = proc_path(posting->pid, "fd");
	auto_closedir DIR *listing = directory_open(AT_FDCWD, directory.text);
	struct stat status;

	for (const struct dirent *entry; listing && (entry = directory_next(listing));) {
		const char *link = path_link(dirfd(listing), entry->d_name);

		if (link && equal(link, "/memfd:" TITLE " (deleted)") &&
		    fstatat(dirfd(listing), entry->d_name, &status, 0) == 0) {
			posting->path = path_join(directory.text, entry->d_name);
			posting->inode = status.st_ino;
			return true;
		}
	}
	return false;
}

/* A child of berth's has the descriptor too, until its exec. Fails only for lack of descriptors. */
static int consider(pid_t pid, struct postings *found)
{
	struct posting posting = { .pid = pid };
	char program[32];

	errno = 0;
	if (pid == getpid() ||
	    file_peek(AT_FDCWD, proc_path(pid, "comm").text, program, sizeof program) < 0 ||
	    !equal(program, PROCESS_NAME "\n") || !find_memfd(&posting) ||
	    posting_open(&posting) < 0)
		return errno == EMFILE ? -1 : 0;

	bool runs = posting_refresh(&posting);

	posting_close(&posting);
	if (runs && (pid_t)posting_number(&posting, "pid") == pid)
		list_add(found, posting);
	return 0;
}

int postings_find(struct postings *found, struct error *err)
{
	auto_closedir DIR *proc = directory_open(AT_FDCWD, "/proc");
	uid_t user = geteuid();
	struct stat status;

	*found = (struct postings){ 0 };
	if (!proc)
		return fail_errno(err, "look for your jobs in /proc");
	for (const struct dirent *entry; (entry = directory_next(proc));)
		if (*entry->d_name >= '1' && *entry->d_name <= '9' &&
		    fstatat(dirfd(proc), entry->d_name, &status, 0) == 0 && status.st_uid == user &&
		    consider((pid_t)strtol(entry->d_name, NULL, 10), found) < 0)
			return fail_errno(err, "look for your jobs in /proc");
	return 0;
}

int posting_ask_to_stop(const struct posting *posting, double grace_seconds)
{
	scoped(posting_close) struct posting job = *posting;
	siginfo_t info = { .si_signo = SIGTERM, .si_code = SI_QUEUE };

	info.si_value = supervise_stop_request(grace_seconds);
	if (posting_open(&job) < 0)
		return -1;
	/* The second, for one that was suspended. */
	if (syscall(CALL_PIDFD_SEND_SIGNAL, job.process, SIGTERM, &info, 0) == 0)
		return (int)syscall(CALL_PIDFD_SEND_SIGNAL, job.process, SIGCONT, NULL, 0);
	if (!posting_process_lives(&job))
		return errno = ESRCH, -1;
	return sigqueue(job.pid, SIGTERM, info.si_value) < 0 ? -1 : kill(job.pid, SIGCONT);
}
