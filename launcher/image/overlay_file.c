#include "launcher/image/overlay_file.h"

#include <sys/wait.h>

#include "images/index/places.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { MAGIC_OFFSET = 1080, LAUNCH_LINE_LENGTH = 31 };
#define SIZE_MIN (64 * MIB)
/* ext3 has 32 bits for the number of a block. */
#define SIZE_LIMIT (8192 * GIB)

bool overlay_file_is_ext3(const char *path)
{
	char head[MAGIC_OFFSET + LAUNCH_LINE_LENGTH + 3] = "";
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read_head(AT_FDCWD, path, head, sizeof head) < 0 || after(head, "hsqs"))
		return false;
	return after(head + MAGIC_OFFSET + (after(head, "#!") ? LAUNCH_LINE_LENGTH : 0),
		     "\x53\xef");
}

static int run_helper(const struct words *argv, int file, bool outlives_berth, struct bytes *answer,
		      struct error *err)
{
	int output[2], status;

	if (access(argv->items[0], X_OK) < 0 || pipe2(output, O_CLOEXEC) < 0)
		return fail_errno(err, "start %s", argv->items[0]);

	auto_close int from_helper = output[0];
	pid_t parent = getpid(), child = fork();

	if (child == 0) {
		if (outlives_berth)
			setsid();
		else
			die_with_parent(parent);
		if ((file < 0 || dup2(file, STDIN_FILENO) >= 0) &&
		    dup2(output[1], STDOUT_FILENO) >= 0)
			execv(argv->items[0], (char *const *)argv->items);
		_exit(STATUS_FAILED);
	}
	close(output[1]);
	if (child < 0 || read_to_end(from_helper, MIB, answer) < 0 ||
	    waitpid(child, &status, 0) < 0)
		return fail_errno(err, "run %s", argv->items[0]);
	if (WIFSIGNALED(status))
		return fail(err, "berth-overlay was killed by signal %d (%s)", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	return status ? fail(err, "%s", answer->size ? answer->data : "berth-overlay failed") : 0;
}

/* The lock belongs to the open file, so a detached berth and the orphan guard inherit it. */
static int lock(int fd, bool is_written, struct error *err)
{
	if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = is_written ? F_WRLCK : F_RDLCK }) ==
	    0)
		return 0;
	if (errno == EAGAIN || errno == EACCES)
		return fail(err,
			    "it is in use by another job, and one of the two writes to it; wait "
			    "for that to end, or let both only read it");
	if (!is_written)
		return 0;
	error_set_errno(err, "lock it, so that only one job writes to it");
	return fail_advice(err, "move it to a file system that has locks, or only read it");
}

/* Queued jobs and derived images rely on the contents that the file's name stands for. */
static int check_not_in_library(const char *path, struct error *err)
{
	return path_is_in_library(path) ? fail(err,
					       "a library's image must not change; copy it with "
					       "berth image export %s FILE.sif, and use FILE.sif",
					       text_shell_word(path))
					: 0;
}

int overlay_file_open(const char *path, enum overlay_use use, bool *has_scripts, struct error *err)
{
	static const char *const uses[] = {
		[OVERLAY_READ] = "ro", [OVERLAY_WRITTEN] = "rw", [OVERLAY_UNLOCKED] = "unlocked"
	};
	bool is_written = use == OVERLAY_WRITTEN;
	auto_close int fd = open(path, (is_written ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC);
	struct words argv = { 0 };
	struct bytes answer;

	if (fd < 0)
		return fail_errno(err, "open it%s", is_written ? " for writing" : "");
	if ((is_written && check_not_in_library(path, err) < 0) ||
	    (use != OVERLAY_UNLOCKED && lock(fd, is_written, err) < 0))
		return -1;

	/* The helper's fuse2fs must not share the lock, as it may end a moment after the helper. */
	auto_close int unlocked = open(path_of_fd(fd), O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (unlocked < 0)
		return fail_errno(err, "open it");
	words_add(&argv, path_installed(OVERLAY_HELPER), "check", path, uses[use]);
	if (run_helper(&argv, unlocked, false, &answer, err) < 0)
		return -1;
	*has_scripts |= answer.size > 0;
	return take_fd(&fd);
}

int overlay_file_write(int fd, const char *path, const char *workspace, enum overlay_write kind,
		       struct error *err)
{
	static const char *const kinds[] = { [WRITE_AFTER_JOB] = "first",
					     [WRITE_MERGE] = "later",
					     [WRITE_FORCED_MERGE] = "forced" };
	struct words argv = { 0 };
	struct bytes answer;

	words_add(&argv, path_installed(OVERLAY_HELPER), "write", path, workspace, kinds[kind],
		  verbosity == QUIET ? "quiet" : NULL);
	return run_helper(&argv, fd, true, &answer, err);
}

int overlay_file_check_programs(struct error *err)
{
	struct words argv = { 0 };
	struct bytes answer;

	words_add(&argv, path_installed(OVERLAY_HELPER), "programs");
	return run_helper(&argv, -1, false, &answer, err);
}

int overlay_file_create(const struct new_overlay_file *wanted, struct error *err)
{
	struct words argv = { 0 };
	struct bytes answer;

	if (wanted->size < SIZE_MIN || wanted->size > SIZE_LIMIT)
		return fail(err, "--size: an overlay has from %s to %s, and not %s",
			    human_size(SIZE_MIN).text, human_size(SIZE_LIMIT).text,
			    human_size(wanted->size).text);
	if (check_not_in_library(wanted->path, err) < 0)
		return -1;
	list_each (directory, &wanted->directories)
		if (text_matches(format("/%s/", *directory), "*/../*"))
			return fail(err, "--create-dir %s: write the path without ..", *directory);
	words_add(&argv, path_installed(OVERLAY_HELPER), "create", path_absolute(wanted->path),
		  format("%ju", (uintmax_t)wanted->size), wanted->is_sparse ? "sparse" : "whole",
		  wanted->is_roots ? "root" : "user");
	words_append(&argv, &wanted->directories);
	return run_helper(&argv, -1, false, &answer, err);
}
