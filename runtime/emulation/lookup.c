#include "runtime/emulation/lookup.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/host/processes.h"

#define O_PLACE (O_PATH | O_CLOEXEC)

enum { LINKS_MAX = 40 };

struct walk {
	const struct call *call;
	struct file *file; /* its directory is where the walk has come to */
	char path[2 * PATH_MAX];
	char *rest; /* the part of path that is still to be walked */
	unsigned links;
};

struct file_path file_path_at(int directory, const char *name)
{
	struct file_path path;

	snprintf(path.text, sizeof path.text, "/proc/self/fd/%d%s%s", directory, *name ? "/" : "",
		 name);
	return path;
}

static int move_to(struct walk *walk, int fd)
{
	if (fd < 0)
		return -1;
	close_fd(&walk->file->directory);
	walk->file->directory = fd;
	return 0;
}

static int move_to_callers(struct walk *walk, const char *entry)
{
	return move_to(walk, open(proc_path(walk->call->thread, entry).text, O_PLACE));
}

static int move_to_start(struct walk *walk, int directory)
{
	char entry[32];

	if (*walk->rest == '/')
		return move_to_callers(walk, "root");
	if (directory == AT_FDCWD)
		return move_to_callers(walk, "cwd");
	snprintf(entry, sizeof entry, "fd/%d", directory);
	if (move_to_callers(walk, entry) == 0)
		return 0;
	return errno = errno == ENOENT ? EBADF : errno, -1;
}

/*
 * Directories without links mean the same to every process, so the kernel can pass them in one
 * step. If it finds a link or a way out, or lacks the call, the walk goes on name by name.
 */
static int pass_directories(struct walk *walk)
{
	struct how_to_open how = { .flags = O_PLACE | O_DIRECTORY,
				   .resolve = OPEN_BENEATH | OPEN_WITHOUT_LINKS };

	walk->rest += strspn(walk->rest, "/");

	char *end = walk->rest + strlen(walk->rest);

	while (end > walk->rest && end[-1] == '/')
		end--;

	char *slash = memrchr(walk->rest, '/', (size_t)(end - walk->rest));

	if (!slash)
		return 0;
	*slash = 0;

	int fd = (int)syscall(CALL_OPENAT2, walk->file->directory, walk->rest, &how, sizeof how);

	*slash = '/';
	if (move_to(walk, fd) < 0)
		return errno == ENOENT ? -1 : 0;
	walk->rest = slash;
	return 0;
}

static bool is_at_callers_root(const struct walk *walk)
{
	struct cached_status here, root;

	return stat_cached(walk->file->directory, "", AT_EMPTY_PATH, &here) == 0 &&
	       stat_cached(AT_FDCWD, proc_path(walk->call->thread, "root").text, 0, &root) == 0 &&
	       here.mount == root.mount && here.inode == root.inode;
}

/* Moves the next name from the path to the file. */
static int take_name(struct walk *walk)
{
	struct file *file = walk->file;
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(name, "/"), slashes = strspn(name + length, "/");

	if (length > NAME_MAX)
		return errno = ENAMETOOLONG, -1;
	*(char *)mempcpy(file->name, name, length) = 0;
	walk->rest += name + length - walk->rest;
	file->has_final_slash = slashes && !walk->rest[slashes];
	if (equal(file->name, "..") && is_at_callers_root(walk))
		file->name[1] = 0;
	return 0;
}

static bool is_at_end(const struct walk *walk)
{
	return !walk->rest[strspn(walk->rest, "/")];
}

static bool is_in_proc(int directory)
{
	struct statfs system;

	return fstatfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* A link of /proc may lead to a file that has no path, so only the kernel can follow it. */
static int follow_link(struct walk *walk)
{
	const struct file *link = walk->file;
	bool in_proc = is_in_proc(link->directory);
	char target[PATH_MAX];

	if (++walk->links > LINKS_MAX)
		return errno = ELOOP, -1;
	if (in_proc && (equal(link->name, "self") || equal(link->name, "thread-self")))
		return move_to_callers(walk, "");

	ssize_t length = readlinkat(link->directory, link->name, target, sizeof target - 1);
	size_t rest_size = strlen(walk->rest) + 1;

	if (length < 0)
		return -1;
	target[length] = 0;
	if (in_proc && !after(target, "self/"))
		return move_to(walk, openat(link->directory, link->name, O_PLACE));
	if ((size_t)length + rest_size > sizeof walk->path)
		return errno = ENAMETOOLONG, -1;
	memmove(walk->path + length, walk->rest, rest_size);
	walk->rest = memcpy(walk->path, target, (size_t)length);
	return *target == '/' ? move_to_callers(walk, "root") : 0;
}

static int walk_path(struct walk *walk, bool follows, bool slash_follows)
{
	struct file *file = walk->file;

	for (bool is_new_path = true;;) {
		if ((is_new_path && pass_directories(walk) < 0) || take_name(walk) < 0)
			return -1;
		file->exists = stat_cached(file->directory, file->name,
					   AT_THIS_FILE | AT_NO_AUTOMOUNT, &file->status) == 0;
		if (!file->exists)
			return errno == ENOENT && is_at_end(walk) ? 0 : -1;
		is_new_path =
			S_ISLNK(file->status.mode) && *file->name &&
			(!is_at_end(walk) || follows || (slash_follows && file->has_final_slash));
		if (!is_new_path && is_at_end(walk))
			return 0;
		if ((is_new_path ? follow_link(walk)
				 : move_to(walk, openat(file->directory, file->name, O_PLACE))) < 0)
			return -1;
	}
}

/* The owner of a link or a FIFO is recorded in its directory, so a descriptor is not enough. */
static void find_directory(struct walk *walk)
{
	struct file *file = walk->file;
	ssize_t length = readlink(file_path(file).text, walk->path, PATH_MAX);
	char *slash = length > 0 ? memrchr(walk->path, '/', (size_t)length) : NULL;
	struct cached_status named;

	if (!slash || *walk->path != '/')
		return;
	walk->path[length] = 0;
	if (stat_cached(AT_FDCWD, walk->path, AT_SYMLINK_NOFOLLOW, &named) < 0 ||
	    named.inode != file->status.inode || named.mount != file->status.mount)
		return;
	*slash = 0;
	if (move_to(walk, open(slash == walk->path ? "/" : walk->path, O_PLACE)) == 0)
		snprintf(file->name, sizeof file->name, "%s", slash + 1);
}

static int find(const struct call *call, uint64_t directory, uint64_t path, int flags,
		bool slash_follows, struct file *file)
{
	struct walk walk;

	walk.call = call;
	walk.file = file;
	walk.links = 0;
	*(walk.rest = walk.path) = 0;
	if ((path || !(flags & AT_EMPTY_PATH)) && call_read_path(call, path, walk.path) < 0)
		return -1;
	if (!*walk.path && !(flags & AT_EMPTY_PATH))
		return errno = ENOENT, -1;
	if (move_to_start(&walk, (int)directory) < 0 ||
	    walk_path(&walk, !(flags & AT_SYMLINK_NOFOLLOW), slash_follows) < 0)
		return -1;
	if (!*file->name && (S_ISLNK(file->status.mode) || S_ISFIFO(file->status.mode)))
		find_directory(&walk);
	return 0;
}

int lookup(const struct call *call, uint64_t directory, uint64_t path, int flags, struct file *file)
{
	if (find(call, directory, path, flags, true, file) < 0)
		return -1;
	if (!file->exists)
		return errno = ENOENT, -1;
	return file->has_final_slash && !S_ISDIR(file->status.mode) ? errno = ENOTDIR, -1 : 0;
}

int lookup_name(const struct call *call, uint64_t directory, uint64_t path, int flags,
		struct file *file)
{
	if (find(call, directory, path, flags, false, file) < 0)
		return -1;
	return file->exists ? 0 : stat_cached(file->directory, "", AT_EMPTY_PATH, &file->status);
}

int file_full_path(const struct file *file, char path[PATH_MAX])
{
	auto_close int fd = openat(file->directory, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	ssize_t length = readlink(file_path_at(fd, "").text, path, PATH_MAX - 1);

	if (length < 0)
		return -1;
	path[length] = 0;
	return 0;
}

struct file_path file_temporary_name(void)
{
	struct file_path name;

	snprintf(name.text, sizeof name.text, UNFINISHED_MOVE "%ld", syscall(SYS_gettid));
	return name;
}
