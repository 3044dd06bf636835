#include "runtime/root/sandbox.h"

#include <sys/mount.h>

#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/sandbox_list.h"
#include "runtime/base/sandbox_owners.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/bind.h"

#define POLL_SECONDS 0.01
#define WAIT_SECONDS 60

/* Returns false only if another job's lock is in the way, and not if there are no locks here. */
static bool lock(int list, short type)
{
	return fcntl(list, F_OFD_SETLK, &(struct flock){ .l_type = type }) == 0 ||
	       (errno != EAGAIN && errno != EACCES);
}

static bool is_at(int fd, const char *path)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino;
}

int sandbox_hold(const char *path, struct error *err)
{
	const char *name = path_join(path, SANDBOX_LIST);
	auto_close int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* A job that has just ended may be removing the mount points, and then the list. */
	for (double deadline = clock_now() + WAIT_SECONDS; clock_now() < deadline;
	     clock_sleep(POLL_SECONDS)) {
		auto_close int list =
			open(name, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);

		if (list < 0)
			return fail_errno(err, "--writable: write to %s", name);
		if (lock(list, F_WRLCK) && is_at(list, name) &&
		    sandbox_owners_to_table(root, err) < 0)
			return fail_within(err, "sandbox %s", path);
		if (lock(list, F_RDLCK) && is_at(list, name)) {
			sandbox_owners_open_table(root);
			return take_fd(&list);
		}
	}
	return fail(err, "--writable: another job has locked %s for %d seconds; end that job", name,
		    WAIT_SECONDS);
}

struct mirroring {
	int root, list;
	struct error *err;
};

static int create_like(const struct visit *visit, int parent)
{
	if (S_ISDIR(visit->status.st_mode))
		return mkdirat(parent, visit->name, 0755);
	if (!S_ISLNK(visit->status.st_mode))
		return mknodat(parent, visit->name, S_IFREG | 0644, 0);

	const char *target = path_link(visit->directory, visit->name);

	return target ? symlinkat(target, parent, visit->name) : -1;
}

/* The bind is read-only, because a change to it would be lost. It covers even a link. */
static int cover_file(const struct visit *visit, int parent)
{
	auto_close int source = openat(visit->directory, visit->name, O_PATH | O_CLOEXEC);
	auto_close int target = openat(parent, visit->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (source < 0 || target < 0 || bind_tree(source, target) < 0)
		return -1;

	auto_close int top = openat(parent, visit->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return top < 0 ? -1 : bind_make_read_only(top);
}

static int mirror_entry(const struct visit *visit, void *context)
{
	const struct mirroring *self = context;
	auto_close int parent = root_open(self->root, path_parent(visit->path), O_PATH);
	struct stat status;

	if (parent < 0 || (fstatat(parent, visit->name, &status, AT_SYMLINK_NOFOLLOW) < 0 &&
			   (sandbox_list_add(self->list, visit->status.st_mode, visit->path) < 0 ||
			    (create_like(visit, parent) < 0 && errno != EEXIST))))
		return fail_errno(self->err, "make the mount point %s in the sandbox", visit->path);
	if (S_ISREG(visit->status.st_mode) && cover_file(visit, parent) < 0)
		return fail_errno(self->err, "mount %s in the sandbox", visit->path);
	return WALK_ON;
}

int sandbox_mount(int sandbox, int list, int skeleton, const char *target, struct error *err)
{
	auto_close int root = mount(path_of_fd(sandbox), target, NULL, MS_BIND | MS_REC, NULL) < 0
				      ? -1
				      : open(target, O_PATH | O_CLOEXEC);

	if (root < 0)
		return fail_errno(err, "mount the sandbox");
	error_set(err, "list the mount points for the sandbox");
	return tree_walk(skeleton, ".", mirror_entry, &(struct mirroring){ root, list, err });
}

/* The container can write to a directory of mode 555, such as RHEL's /usr/bin. We cannot. */
static int remove_in(int parent, const char *name, int flags)
{
	struct stat status;

	if (unlinkat(parent, name, flags) == 0)
		return 0;
	if (errno != EACCES || fstat(parent, &status) < 0 ||
	    chmod(path_of_fd(parent), status.st_mode | S_IWUSR) < 0)
		return -1;

	int result = unlinkat(parent, name, flags), number = errno;

	chmod(path_of_fd(parent), status.st_mode);
	return errno = number, result;
}

/* A directory that the job has put files in stays. */
static void remove_mount_point(int root, const char *entry)
{
	const char *path = entry + 1, *name = path_name(path);
	auto_close int parent = root_open(root, path_parent(path), O_PATH);
	struct stat status;

	if (parent >= 0 && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    sandbox_list_describes(entry, &status) &&
	    remove_in(parent, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) < 0 &&
	    errno != ENOTEMPTY && errno != EEXIST)
		say("remove the mount point %s from the sandbox: %s", path, strerror(errno));
}

void sandbox_release(int *list)
{
	auto_close int held = take_fd(list);

	/* Removing a mount point would detach another job's mount, so only the last job does it. */
	if (held < 0 || !lock(held, F_UNLCK) || !lock(held, F_WRLCK))
		return;

	/* The sandbox may have been renamed while the job ran. */
	const char *name = path_link(AT_FDCWD, path_of_fd(held)),
		   *path = path_parent(name ? name : "");
	auto_close int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const struct words entries = sandbox_list_read(held);
	struct error problem;

	if (is_at(held, path_join(path, SANDBOX_LIST))) {
		for (size_t i = entries.count; i > 0; i--)
			remove_mount_point(root, entries.items[i - 1]);
		if (sandbox_owners_to_list(root, &problem) < 0)
			say_error("sandbox %s: %s; nothing is lost, but run a job with --writable "
				  "there before you copy it",
				  path, problem.text);
		unlinkat(root, SANDBOX_LIST, 0);
	}
	lock(held, F_UNLCK);
}
