#include "runtime/root/image_preview.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/namespaces/namespaces.h"

/* Any directory will do, because the namespace ends at once. A descriptor keeps the mount alive. */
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

int image_preview_open(const struct plan *plan, struct image_preview *preview, struct error *err)
{
	struct plan learns_nothing = *plan;
	int pair[2];

	learns_nothing.server_settings = (struct words){ 0 };
	*preview = (struct image_preview){ plan->root.path, .root = -1, .server.socket = -1 };
	if (!plan->root.is_file)
		return 0;
	if (image_server_start(&learns_nothing, &preview->server, err) < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0) {
		pid_t child = fork();

		if (child == 0)
			mount_and_send(plan, &preview->server, pair[1]);
		close(pair[1]);
		preview->root = descriptor_receive(pair[0]);
		close(pair[0]);
		if (child > 0)
			waitpid(child, NULL, 0);
	}
	if (preview->root < 0) {
		image_preview_close(preview);
		return fail(err, "%s cannot be mounted through FUSE here", plan->root.path);
	}
	preview->path = format("/proc/%d/fd/%d/" SERVED_ROOT, getpid(), preview->root);
	return 0;
}

void image_preview_close(struct image_preview *preview)
{
	close_fd(&preview->root);
	image_server_stop(&preview->server);
}
