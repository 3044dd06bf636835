#include "launcher/proxy/caller.h"

#include <sys/socket.h>

#include "launcher/code/snapshot.h"
#include "launcher/view/view.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* The kernel gives no program more than 6 MiB of arguments and variables. */
#define CALL_BYTES_MAX (8 * MIB)

static bool receive(int channel, void *data, size_t size)
{
	for (char *next = data; size > 0;) {
		ssize_t got = read(channel, next, size);

		if (got <= 0)
			return false;
		next += got;
		size -= (size_t)got;
	}
	return true;
}

static int receive_strings(struct caller *caller)
{
	struct proxy_call call;

	if (!receive(caller->channel, &call, sizeof call) || call.bytes > CALL_BYTES_MAX)
		return -1;

	char *strings = allocate_permanent(call.bytes + 1);

	if (!receive(caller->channel, strings, call.bytes))
		return -1;
	caller->umask = call.umask;
	caller->directory = strings;
	for (size_t at = strlen(strings) + 1; at < call.bytes; at += strlen(strings + at) + 1) {
		struct words *list = caller->arguments.count < call.arguments ? &caller->arguments
									      : &caller->variables;

		list_add(list, strings + at);
	}
	return caller->arguments.count ? 0 : -1;
}

/* A link in the image, as from /home to /var/home, gives a mount another path than was planned. */
static const char *with_planned_name(const struct caller *caller, const char *directory)
{
	const char *planned = caller->plan->directory;
	auto_close int start = caller_open(caller, planned, O_PATH);
	const char *real = start < 0 ? NULL : path_link(AT_FDCWD, path_of_fd(start));
	const char *rest = real ? path_below(directory, real) : NULL;

	return rest ? path_normal(planned, rest) : directory;
}

int caller_receive(int channel, const struct plan *plan, struct caller *caller)
{
	*caller = (struct caller){ channel, .plan = plan };
	caller_order(caller, PROXY_ACCEPTED, 0);
	if (receive_strings(caller) < 0)
		return -1;
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		auto_close int stream = descriptor_receive(channel);

		if (stream < 0 || dup2(stream, fd) < 0)
			return -1;
	}
	if (*caller->directory != '/')
		return 0;
	caller->directory = with_planned_name(caller, caller->directory);

	auto_close int directory = caller_open(caller, ".", O_PATH);
	const char *on_host = caller_path_on_host(caller, ".");
	const char *mounted = on_host ? view_on_host(&plan->mounts, caller->directory) : NULL;

	caller->host_directory =
		on_host && is_same_file(mounted, directory) && is_directory(AT_FDCWD, on_host)
			? on_host
			: NULL;
	return 0;
}

void caller_order(const struct caller *caller, enum proxy_order_kind kind, int value)
{
	const struct proxy_order order = { (int32_t)kind, value, 0 };

	write_all(caller->channel, &order, sizeof order);
}

int caller_open(const struct caller *caller, const char *path, int flags)
{
	size_t size = strlen(path) + 1;
	const struct proxy_order order = { PROXY_OPEN, flags, (uint32_t)size };

	if (size > PROXY_PATH_MAX || write_all(caller->channel, &order, sizeof order) < 0 ||
	    write_all(caller->channel, path, size) < 0)
		return -1;
	return descriptor_receive(caller->channel);
}

const char *caller_path_on_host(const struct caller *caller, const char *path)
{
	if (*path != '/' && *caller->directory != '/')
		return NULL;

	const char *on_host = view_on_host(
		&caller->plan->mounts, path_normal(*path == '/' ? "/" : caller->directory, path));

	/* /proc/self, to which /dev/stdin leads, is another place for each process. */
	if (!on_host || path_below(on_host, "/proc"))
		return NULL;
	/* A snapshot is gone by the time that a job which this one queues starts. */
	return snapshot_live_path(on_host);
}

bool is_same_file(const char *path, int fd)
{
	struct stat named, opened;

	return path && stat(path, &named) == 0 && fstat(fd, &opened) == 0 &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}
