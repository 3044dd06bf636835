#include "runtime/root/image_server.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/server_status.h"
#include "runtime/base/text.h"

#define POLL_SECONDS 0.001
/* A helper that fills the cache has a low priority, so on a busy node it may be slow to die. */
#define HELPER_EXIT_SECONDS 0.02

static const char *const *server_arguments(const struct plan *plan)
{
	struct words argv = { 0 };

	words_add(&argv, plan->server, format("%u", inner_uid(&plan->identity)),
		  format("%u", inner_gid(&plan->identity)));
	words_append(&argv, &plan->server_settings);
	words_add(&argv, "--", plan->root.is_file ? plan->root.path : "",
		  format("%ju", (uintmax_t)plan->root.offset));
	list_each (pack, &plan->packs)
		words_add(&argv, pack->path,
			  pack->offset ? format("%ju", (uintmax_t)pack->offset) : "0");
	return argv.items;
}

int image_server_start(const struct plan *plan, struct image_server *server, struct error *err)
{
	const char *const *argv = server_arguments(plan);
	int pair[2];

	if (access(argv[0], X_OK) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "start %s", argv[0]);

	auto_close int theirs = pair[1];

	*server = (struct image_server){ .pid = fork(), .socket = pair[0] };
	if (server->pid < 0)
		return fail_errno(err, "start %s", argv[0]);
	if (server->pid > 0)
		return 0;
	/*
	 * The server blocks every signal, and a new session keeps the terminal's signals away from
	 * it.
	 */
	setsid();
	if (dup2(plan->root.is_file ? plan->root.file : theirs, STDIN_FILENO) >= 0 &&
	    dup2(theirs, STDOUT_FILENO) >= 0)
		execv(argv[0], (char *const *)argv);
	_exit(STATUS_FAILED);
}

int image_server_attach(const struct identity *identity, const char *target)
{
	/* The kernel requires /dev/fuse to be opened in the user namespace that mounts it. */
	auto_close int fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	const char *options =
		format("fd=%d,rootmode=40000,user_id=%u,group_id=%u,default_permissions", fuse,
		       inner_uid(identity), inner_gid(identity));

	if (fuse < 0 ||
	    mount("berth", target, "fuse.berth", MS_RDONLY | MS_NOSUID | MS_NODEV, options) < 0)
		return -1;
	return take_fd(&fuse);
}

int image_server_mount(const struct plan *plan, struct image_server *server, int scratch,
		       const char *target, struct error *err)
{
	auto_close int status = scratch < 0 ? memfd_create(SERVER_STATUS_NAME, MFD_CLOEXEC)
					    : openat(scratch, SERVER_STATUS_NAME,
						     O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* In a PID namespace, only the host's /proc tells this process's id on the host. */
	const char *pid = path_link(AT_FDCWD, "/proc/self");
	const struct server_status first = { .container = pid ? (pid_t)strtol(pid, NULL, 10) : 0 };

	/*
	 * Write the whole file now, so that a failure can be recorded even after the disk fills up.
	 */
	if (status < 0 || write_all(status, &first, sizeof first) < 0)
		return fail_errno(err, "write to the job's scratch in %s", plan->scratch);

	auto_close int fuse = image_server_attach(&plan->identity, target);
	auto_close int socket = take_fd(&server->socket);

	if (fuse < 0 || descriptor_send(socket, status) < 0 || descriptor_send(socket, fuse) < 0)
		return fail_errno(err, "mount %s through FUSE",
				  plan->root.is_file ? plan->root.path : plan->packs.items[0].path);
	return 0;
}

const char *image_server_failure(int scratch, bool was_reaped)
{
	auto_close int fd = openat(scratch, SERVER_STATUS_NAME, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };
	struct server_status before = { 0 }, status = { 0 };

	/*
	 * The file is read before and after testing the lock, as the server may start or end
	 * meanwhile.
	 */
	bool is_unlocked = fd >= 0 && read_all_at(fd, &before, sizeof before, 0) == 0 &&
			   fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK &&
			   read_all_at(fd, &status, sizeof status, 0) == 0;

	if (*before.failure)
		return format("the job could not read all of its input: %.*s",
			      (int)sizeof before.failure, before.failure);
	if (was_reaped || (is_unlocked && before.is_serving && status.is_serving))
		return "berth-mount, which served its image or packed datasets, died under the "
		       "job; "
		       "run it again, with --unpack if this recurs";
	return NULL;
}

void image_server_note_no_overlay(int scratch)
{
	auto_close int fd = openat(scratch, SERVER_STATUS_NAME, O_WRONLY | O_CLOEXEC);

	write_all_at(fd, &(char){ 1 }, 1, offsetof(struct server_status, has_no_overlay));
}

void image_server_await_profile(const struct image_server *server, int scratch)
{
	auto_close int fd =
		server->pid > 0 ? openat(scratch, SERVER_STATUS_NAME, O_RDONLY | O_CLOEXEC) : -1;
	double deadline = clock_now() + PROFILE_SAVING_SECONDS;
	char is_unsaved;

	while (fd >= 0 &&
	       read_all_at(fd, &is_unsaved, 1,
			   offsetof(struct server_status, has_profile_to_save)) == 0 &&
	       is_unsaved && clock_now() < deadline)
		clock_sleep(POLL_SECONDS);
}

void image_server_stop(struct image_server *server)
{
	close_fd(&server->socket);
	if (server->pid <= 0)
		return;
	/* The server ends with the mount, but a process outside the job may keep the mount open. */
	kill(-server->pid, SIGKILL);
	kill(server->pid, SIGKILL);
	waitpid(server->pid, NULL, 0);

	double deadline = clock_now() + HELPER_EXIT_SECONDS;

	while (waitpid(-server->pid, NULL, WNOHANG) == 0 && clock_now() < deadline)
		clock_sleep(POLL_SECONDS);
}
