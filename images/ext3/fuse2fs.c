#include "images/ext3/fuse2fs.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "images/ext3/e2fsprogs.h"
#include "runtime/base/clock.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define POLL_SECONDS 0.001
#define START_SECONDS 300
/* Nothing else changes the file system, and fuse2fs is slow to look names up. */
#define KEEP_NAMES "entry_timeout=1e6"

/* Like this process, fuse2fs must outlast a signal that is sent to all processes of a job. */
static _Noreturn void exec_fuse2fs(const struct words *argv, const char *const *variables, int file,
				   int log, struct inner_ids ids, pid_t parent)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if (dup2(file, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
	    dup2(log, STDERR_FILENO) >= 0 && private_mounts_enter(ids) == 0) {
		die_with_parent(parent);
		execve(argv->items[0], (char *const *)argv->items, (char *const *)variables);
	}
	perror("start it in a user namespace");
	_exit(STATUS_FAILED);
}

static const char *last_words(const struct fuse2fs *mounted)
{
	struct words reasons = { 0 };
	struct bytes said;

	if (file_read(AT_FDCWD, path_of_fd(mounted->log), MIB, &said) == 0) {
		struct words lines = text_split(said.data, '\n');

		/* fuse2fs prints these at every start. */
		list_each (line, &lines)
			if (**line &&
			    !text_matches(*line, "Mounting* *Allowing?users* *the?journal*"))
				list_add(&reasons, *line);
	}
	return reasons.count ? text_join(&reasons, " ") : "it gave no reason";
}

static int await_mount(struct fuse2fs *mounted, struct error *err)
{
	const char *path = format("/proc/%d/root" PRIVATE_MOUNT_POINT, mounted->pid);
	double deadline = clock_now() + START_SECONDS;
	struct statfs found;

	for (; clock_now() < deadline; clock_sleep(POLL_SECONDS)) {
		if (statfs(path, &found) == 0 && found.f_type == FILE_SYSTEM_FUSE) {
			mounted->root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
			return mounted->root < 0 ? fail_errno(err, "open its top directory") : 0;
		}
		if (waitpid(mounted->pid, NULL, WNOHANG) != 0) {
			mounted->pid = 0;
			return fail(err, "fuse2fs could not mount it: %s", last_words(mounted));
		}
	}
	return fail(err, "fuse2fs has not mounted it within %d seconds; check its file server",
		    START_SECONDS);
}

static int start(int fd, const char *options, struct inner_ids ids, struct fuse2fs *mounted,
		 struct error *err)
{
	const char *program = e2fsprogs_find("fuse2fs", err);
	const char *const *variables = e2fsprogs_environment();
	struct words argv = { 0 };
	pid_t parent = getpid();

	*mounted = FUSE2FS_NONE;
	if (!program)
		return -1;
	if (access("/dev/fuse", R_OK | W_OK) < 0)
		return error_set_errno(err, "an overlay file needs FUSE: open /dev/fuse"),
		       fail_advice(err, "see berth doctor");
	/* The kernel would refuse to change a file whose owner is not mapped in the namespace. */
	words_add(&argv, program, "/proc/self/fd/0", PRIVATE_MOUNT_POINT, "-f", "-s", "-o",
		  format("fakeroot,uid=%u,gid=%u," KEEP_NAMES "%s", ids.uid, ids.gid, options));
	if ((mounted->log = memfd_create("fuse2fs", MFD_CLOEXEC)) < 0 ||
	    (mounted->pid = fork()) < 0)
		return fail_errno(err, "start fuse2fs");
	if (mounted->pid == 0)
		exec_fuse2fs(&argv, variables, fd, mounted->log, ids, parent);
	return await_mount(mounted, err);
}

int fuse2fs_mount_read_only(const struct ext3 *ext3, struct fuse2fs *mounted, struct error *err)
{
	/* fuse2fs knows this option from e2fsprogs 1.46.6 on. */
	const char *offset = ext3->offset ? format(",offset=%ju", (uintmax_t)ext3->offset) : "";

	return start(ext3->fd, format(",ro%s", offset), (struct inner_ids){ geteuid(), getegid() },
		     mounted, err);
}

int fuse2fs_mount_writable(int fd, struct inner_ids ids, struct fuse2fs *mounted, struct error *err)
{
	return start(fd, "", ids, mounted, err);
}

static int unmount_in_namespace_of(pid_t pid)
{
	auto_close int user = open(format("/proc/%d/ns/user", pid), O_RDONLY | O_CLOEXEC);
	auto_close int mounts = open(format("/proc/%d/ns/mnt", pid), O_RDONLY | O_CLOEXEC);
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(setns(user, CLONE_NEWUSER) < 0 || setns(mounts, CLONE_NEWNS) < 0 ||
		      umount2(PRIVATE_MOUNT_POINT, MNT_DETACH) < 0);
	return child < 0 || waitpid(child, &status, 0) < 0 || status ? -1 : 0;
}

int fuse2fs_finish(struct fuse2fs *mounted, struct error *err)
{
	int status = -1;

	close_fd(&mounted->root);
	if (unmount_in_namespace_of(mounted->pid) == 0 && waitpid(mounted->pid, &status, 0) > 0)
		mounted->pid = 0;
	return status ? fail(err, "fuse2fs did not end properly: %s", last_words(mounted)) : 0;
}

void fuse2fs_stop(struct fuse2fs *mounted)
{
	close_fd(&mounted->root);
	close_fd(&mounted->log);
	if (mounted->pid > 0 && kill(mounted->pid, SIGKILL) == 0)
		waitpid(mounted->pid, NULL, 0);
	mounted->pid = 0;
}
