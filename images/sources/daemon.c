#include "images/sources/daemon.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "images/io/progress.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define BUFFER_SIZE MIB
/* docker writes the whole archive to its own disk before it sends a byte. */
#define FIRST_BYTE_FACTOR 10

static const char *find_program(void)
{
	static const char *const programs[] = { "docker", "podman" };
	struct words directories = text_split(getenv("PATH") ? getenv("PATH") : "", ':');

	array_each (program, programs)
		list_each (directory, &directories)
			if (**directory == '/' &&
			    access(path_join(*directory, *program), X_OK) == 0)
				return path_join(*directory, *program);
	return NULL;
}

static int receive(int input, double stall_seconds, int fd, struct error *err)
{
	auto_free char *buffer = reallocate(NULL, BUFFER_SIZE);
	struct pollfd waiting = { input, POLLIN, 0 };
	uint64_t offset = 0;

	for (double seconds = stall_seconds * FIRST_BYTE_FACTOR;; seconds = stall_seconds) {
		if (poll(&waiting, 1, seconds > 0 ? (int)MIN(seconds * 1000, INT_MAX) : -1) == 0)
			return fail(err,
				    "it has sent nothing for %g seconds; check that it works, or "
				    "raise stall_time in berth.json",
				    seconds);

		ssize_t size = read(input, buffer, BUFFER_SIZE);

		if (size <= 0)
			return size < 0 ? fail_errno(err, "read from it") : 0;
		if (write_all_at(fd, buffer, (size_t)size, offset) < 0)
			return fail_errno(err, "make room for the image");
		offset += (uint64_t)size;
		progress_add((uint64_t)size);
	}
}

int daemon_save(const struct image_name *name, double stall_seconds, int fd, struct error *err)
{
	const char *program = find_program();
	const char *argv[] = { program, "save", after(name->text, DAEMON_PREFIX), NULL };
	int ends[2], status = 0;

	if (!program)
		return fail(err, "this host has neither docker nor podman; build the image's "
				 "Dockerfile with berth build -t NAME DIRECTORY, "
				 "or run docker save elsewhere and name its archive");
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "start %s", program);

	auto_close int input = ends[0], nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	pid_t child = spawn_program((struct spawn){ .argv = argv }, nothing, ends[1]);

	close_fd(&ends[1]);
	if (child < 0)
		return fail_errno(err, "start %s", program);
	progress_start(format("fetching %s", name->text), 0, false);

	int result = receive(input, stall_seconds, fd, err);

	progress_stop();
	if (result < 0)
		kill(child, SIGKILL);
	waitpid(child, &status, 0);
	if (result < 0)
		return fail_within(err, "%s save", path_name(program));
	return status ? fail(err, "%s save has failed; its output is above; see %s images",
			     path_name(program), path_name(program))
		      : 0;
}
