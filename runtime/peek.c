#include "runtime/peek.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/namespaces.h"

/* Any directory does, in a namespace that ends at once. The descriptor keeps the mount alive. */
#define MOUNT_POINT "/sys"

static _Noreturn void mount_and_send(const struct plan *plan, struct image_server *server,
				     int socket)
{
	struct error ignored;

	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
	    namespaces_map_identity(&plan->identity, &ignored) == 0 &&
	    image_server_mount(plan, server, -1, MOUNT_POINT, &ignored) == 0)
		descriptor_send(socket, open(MOUNT_POINT, O_PATH | O_CLOEXEC));
	_exit(0);
}

int peek_open(const struct plan *plan, struct peek *peek, struct error *err)
{
	int pair[2];

	*peek = (struct peek){ plan->root.path, .root = -1, .server.socket = -1 };
	if (!plan->root.is_file)
		return 0;
	if (image_server_start(plan, &peek->server, err) < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0) {
		pid_t child = fork();

		if (child == 0)
			mount_and_send(plan, &peek->server, pair[1]);
		close(pair[1]);
		peek->root = descriptor_receive(pair[0]);
		close(pair[0]);
		if (child > 0)
			waitpid(child, NULL, 0);
	}
	if (peek->root < 0) {
		peek_close(peek);
		return fail(err, "%s cannot be mounted through FUSE here", plan->root.path);
	}
	peek->path = format("/proc/%d/fd/%d/" SERVED_ROOT, getpid(), peek->root);
	return 0;
}

void peek_close(struct peek *peek)
{
	close_fd(&peek->root);
	image_server_stop(&peek->server);
}
