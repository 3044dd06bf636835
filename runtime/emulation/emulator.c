#include "runtime/emulation/emulator.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/owner_table.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/emulation/credentials.h"
#include "runtime/emulation/directory_move.h"
#include "runtime/emulation/old_directory.h"
#include "runtime/emulation/ownership.h"
#include "runtime/emulation/workers.h"
#include "runtime/host/privileges.h"
#include "runtime/host/processes.h"

#define POLL_SECONDS 0.0002
/* A thread that waits for a dead file server may never end. */
#define END_SECONDS 2

enum { STATUS_LISTED_OLD_DIRECTORY = 2 };

static _Noreturn void emulator_main(int socket, bool as_root, const struct emulated_root *root)
{
	struct error ignored;

	/* It must keep no pipe, lock or directory of the job's open. */
	if (dup2(socket, STDIN_FILENO) < 0 || chdir("/") < 0 ||
	    privileges_drop_for_emulator(as_root, &ignored) < 0)
		_exit(STATUS_FAILED);
	close(STDOUT_FILENO);
	owner_table_renumber(STDOUT_FILENO);
	descriptors_close_from(STDERR_FILENO);
	umask(0);
	ownership_start(&root->own_mounts);
	directory_move_start(root->moves_used_directories);

	int listener = descriptor_receive(STDIN_FILENO);

	if (listener >= 0 && workers_serve(listener, as_root) < 0)
		_exit(STATUS_FAILED);
	_exit(old_directory_was_listed() ? STATUS_LISTED_OLD_DIRECTORY : 0);
}

/* Yama or an outer filter may forbid this, and /proc may be missing or another namespace's. */
static bool can_examine(pid_t process)
{
	const struct call call = { .thread = process };
	struct cached_status status;
	char self[16] = "";
	pid_t copy;

	return call_read(&call, (uintptr_t)&process, &copy, sizeof copy) == 0 &&
	       readlink("/proc/self", self, sizeof self - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid() &&
	       stat_cached(AT_FDCWD, proc_path(process, "root").text, 0, &status) == 0 &&
	       (status.mask & STATUS_HAS_MOUNT);
}

enum start_status { STARTED, CANNOT_EXAMINE, CANNOT_FORK, CANNOT_LISTEN };

/*
 * This process forks the emulator and exits, so that the command has no child that it did not
 * start. A filter cannot be removed again, so it is also the process that tries one out.
 */
static enum start_status fork_emulator(int socket, bool as_root, const struct emulated_root *root)
{
	sigset_t all;

	/* Signals for the job, such as Ctrl-C or a scheduler's warning, must not end it first. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setpgid(0, 0);
	prctl(PR_SET_NAME, EMULATOR_NAME);
	if (!can_examine(getppid()))
		return CANNOT_EXAMINE;

	pid_t emulator = fork();

	if (emulator < 0)
		return CANNOT_FORK;
	if (emulator == 0)
		emulator_main(socket, as_root, root);
	return listener_is_complete(privileges_try_listener()) ? STARTED : CANNOT_LISTEN;
}

static int explain(int status, struct error *err)
{
	if (status == W_EXITCODE(CANNOT_EXAMINE, 0))
		return fail(err, "a process cannot examine another's memory and files");
	if (status == W_EXITCODE(CANNOT_LISTEN, 0))
		return fail(err, "seccomp user notification is missing, refused or in use");
	return fail(err, "the emulator's process did not start");
}

/* Returns a socket to the emulator. Without a user, the emulator does not emulate root. */
static int start_process(const struct image_user *user, const struct emulated_root *root,
			 struct error *err)
{
	const struct credentials first =
		user ? credentials_of_user(user) : (struct credentials){ 0 };
	int pair[2], status;

	/* The credentials are stored first, so that the emulator's copy of the table has them. */
	if (user && credentials_store(0, &first) < 0)
		return fail_errno(err, "lift the limit on file locks");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "make a socket for the emulator");

	auto_close int ours = pair[0], theirs = pair[1];
	pid_t child = fork();

	if (child == 0)
		_exit((int)fork_emulator(theirs, user != NULL, root));
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return fail_errno(err, "start the emulator");
	return status == 0 ? take_fd(&ours) : explain(status, err);
}

int emulator_try(struct error *err)
{
	auto_close int socket =
		start_process(&(struct image_user){ 0 }, &(struct emulated_root){ 0 }, err);

	return socket < 0 ? -1 : 0;
}

static int map_user(const struct image_user *user, struct error *err)
{
	if (unshare(CLONE_NEWUSER) == 0 &&
	    file_write_control(AT_FDCWD, "/proc/self/uid_map", format("%u 0 1", user->uid)) == 0 &&
	    file_write_control(AT_FDCWD, "/proc/self/gid_map", format("%u 0 1", user->gid)) == 0)
		return 0;
	error_set_errno(err, "become uid %u for USER, in a second user namespace", user->uid);
	return fail_advice(err, "use a host that has seccomp user notification, as Linux has from "
				"version 5.9 on, or leave out USER");
}

static int start_without_emulator(const struct image_user *user, const struct error *reason,
				  struct error *err)
{
	say("root cannot be emulated here, so changes of user and owner will have no effect: %s; "
	    "see berth doctor",
	    reason->text);
	if ((user->uid || user->gid) && map_user(user, err) < 0)
		return -1;
	return privileges_drop(true, err);
}

static void warn_if_owners_are_lost(void)
{
	if (!owners_are_kept_at("/") && access("/", W_OK) == 0)
		say_error("the job's changes go to a file system that has no user attributes, so "
			  "chown will have no effect; put BERTH_SCRATCH on a local disk");
}

static int hand_calls_over(int socket, bool as_root, struct error *err)
{
	auto_close int listener = privileges_drop_with_listener(as_root, err);

	if (listener < 0)
		return -1;
	return descriptor_send(socket, listener) < 0 ? fail_errno(err, "start the emulator") : 0;
}

int emulator_start(const struct image_user *user, const struct emulated_root *root,
		   struct error *err)
{
	struct error reason;
	auto_close int socket = start_process(user, root, &reason);

	if (socket < 0)
		return start_without_emulator(user, &reason, err);
	warn_if_owners_are_lost();
	return hand_calls_over(socket, true, err);
}

int emulator_start_for_overlay(struct error *err)
{
	struct error reason;
	auto_close int socket = start_process(NULL, &(struct emulated_root){ 0 }, &reason);

	if (socket >= 0)
		return hand_calls_over(socket, false, err);
	say("here mv copies stored directories, which separates hard links and loses later writes "
	    "to open files, and cp may empty a file that this job has linked to its source: %s; "
	    "see berth doctor",
	    reason.text);
	return privileges_drop(false, err);
}

static int await_exit(pid_t emulator)
{
	double give_up_at = clock_now() + END_SECONDS;
	int status = 0;

	while (waitpid(emulator, &status, WNOHANG) == 0) {
		if (clock_now() > give_up_at)
			return kill(emulator, SIGKILL);
		clock_sleep(POLL_SECONDS);
	}
	return status;
}

int emulator_await_end(void)
{
	scoped(processes_free) struct processes children = processes_children_of(getpid());
	int status = 0;

	for (size_t i = 0; i < children.count; i++)
		if (process_is_emulator(children.pids[i]))
			status |= await_exit(children.pids[i]);
	return status;
}

const char *emulator_complaint(int status)
{
	if (status == W_EXITCODE(STATUS_LISTED_OLD_DIRECTORY, 0))
		return "a command looked for files in a directory that had been moved from under "
		       "it, and so found none; cd to the directory's new place after the move";
	return EMULATOR_NAME ", which answers some of the job's system calls, died under the job; "
			     "run it again, and let nothing kill that process";
}
