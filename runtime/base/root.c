#include "runtime/base/root.h"

#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

enum { LINKS_MAX = 40 };

const char *root_resolve(int root, const char *path)
{
	const char *resolved = "/", *missing = NULL;
	unsigned links = 0;

	for (char *rest = text_copy(path); rest;) {
		const char *name = strsep(&rest, "/");

		if (!*name)
			continue;

		const char *next = path_normal(resolved, name);

		/* Nothing below a missing directory can be a link. */
		if (missing && path_below(next, missing)) {
			resolved = next;
			continue;
		}

		const char *target = path_link(root, next + 1);

		if (!target) {
			/* An empty path also gives ENOENT, but the root itself is never missing. */
			missing = errno == ENOENT && !equal(next, "/") ? next : NULL;
			resolved = next;
			continue;
		}
		if (++links > LINKS_MAX)
			return errno = ELOOP, NULL;
		if (*target == '/')
			resolved = "/";
		rest = format("%s/%s", target, rest ? rest : "");
	}
	return resolved;
}

int root_open(int root, const char *path, int flags)
{
	struct how_to_open how = { .flags = (unsigned)flags | O_CLOEXEC, .resolve = OPEN_IN_ROOT };
	int fd = (int)syscall(CALL_OPENAT2, root, path, &how, sizeof how);

	/*
	 * A pod's seccomp filter returns EPERM instead of ENOSYS. EAGAIN means that a mount or a
	 * rename happened anywhere on the node during the lookup.
	 */
	if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
		return fd;

	const char *resolved = root_resolve(root, path);

	return resolved ? openat(root, format(".%s", resolved), flags | O_NOFOLLOW | O_CLOEXEC)
			: -1;
}

int root_stat(int root, const char *path, struct stat *status)
{
	auto_close int fd = root_open(root, path, O_PATH);

	return fd < 0 ? -1 : fstat(fd, status);
}

int root_read(int root, const char *path, size_t limit, struct bytes *contents)
{
	auto_close int fd = root_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode))
		return errno = EINVAL, -1;
	if ((uint64_t)status.st_size > limit)
		return errno = EFBIG, -1;

	struct bytes whole = { allocate_permanent((size_t)status.st_size + 1),
			       (size_t)status.st_size };

	if (read_all_at(fd, whole.data, whole.size, 0) < 0)
		return -1;
	*contents = whole;
	return 0;
}
