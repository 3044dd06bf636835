#include "runtime/base/socket_name.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define TIMEOUT_SECONDS 3

int socket_name_take(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strnlen(name, sizeof address.sun_path - 1);
	/* The socket is a stream that does not listen, so nobody can send anything to it. */
	auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path + 1, name, length);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address,
			   (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) < 0)
		return -1;
	return take_fd(&fd);
}

int socket_name_lock(const char *name)
{
	double deadline = clock_now() + TIMEOUT_SECONDS;
	int fd;

	while ((fd = socket_name_take(name)) < 0 && errno == EADDRINUSE && clock_now() < deadline)
		clock_sleep(0.001);
	return fd;
}

struct words socket_names_after(const char *prefix)
{
	auto_fclose FILE *sockets = fopen("/proc/net/unix", "re");
	const char *start = format(" @%s", prefix);
	struct words rests = { 0 };
	char line[512];

	while (sockets && fgets(line, sizeof line, sockets)) {
		const char *name = strstr(line, start);

		if (name)
			list_add(&rests, text_before(name + strlen(start), "\n"));
	}
	return rests;
}
