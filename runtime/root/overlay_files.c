/*
 * A server sends a NUL on its socket when it is ready for the FUSE descriptor, and another when its
 * mount has ended. Any other text is the reason for a failure.
 */
#include "runtime/root/overlay_files.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/root/image_server.h"

const char *overlay_file_mount_point(const struct overlay *overlay, const char *served)
{
	return format("%s-overlay-%d", served, overlay->file);
}

static int start(const struct plan *plan, const struct overlay *overlay,
		 struct overlay_servers *servers)
{
	bool is_on_top = overlay == &plan->root.overlays.items[plan->root.overlays.count - 1];
	const char *const argv[] = { plan->root.overlay_server,
				     "serve",
				     overlay->path,
				     format("%u", inner_uid(&plan->identity)),
				     format("%u", inner_gid(&plan->identity)),
				     is_on_top ? plan->root.workspace : NULL,
				     NULL };
	/* The file is opened anew, so that a server that is slow to end does not keep the lock. */
	auto_close int file = open(path_of_fd(overlay->file), O_RDONLY | O_CLOEXEC);
	int pair[2];

	if (file < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;

	auto_close int theirs = pair[1];
	pid_t pid = fork();

	if (pid == 0) {
		setsid();
		if (dup2(file, STDIN_FILENO) >= 0 && dup2(theirs, STDOUT_FILENO) >= 0)
			execv(argv[0], (char *const *)argv);
		_exit(STATUS_FAILED);
	}
	list_add(servers, { overlay, pid, pair[0] });
	return pid < 0 ? -1 : 0;
}

int overlay_servers_start(const struct plan *plan, struct overlay_servers *servers,
			  struct error *err)
{
	list_each (overlay, &plan->root.overlays)
		if (overlay->is_ext3 && start(plan, overlay, servers) < 0)
			return fail_errno(err, "start %s", plan->root.overlay_server);
	return 0;
}

/* Returns NULL if the server is well, or has ended in the proper way. */
static const char *receive_failure(const struct overlay_server *server, int flags)
{
	char text[1024] = "";
	ssize_t size = TEMP_FAILURE_RETRY(recv(server->socket, text, sizeof text - 1, flags));

	if (size == 0 || (size < 0 && errno != EAGAIN))
		return "berth-overlay, which served it, has died";
	return *text ? text_copy(text) : NULL;
}

int overlay_servers_mount(const struct plan *plan, const struct overlay_servers *servers,
			  const char *served, struct error *err)
{
	list_each (server, servers) {
		const char *target = overlay_file_mount_point(server->overlay, served);
		const char *reason = receive_failure(server, 0);

		if (reason)
			return fail(err, "the overlay %s: %s", server->overlay->path, reason);

		auto_close int fuse =
			mkdir(target, 0755) < 0 ? -1 : image_server_attach(&plan->identity, target);

		if (fuse < 0 || descriptor_send(server->socket, fuse) < 0)
			return fail_errno(err, "mount %s through FUSE", server->overlay->path);
	}
	return 0;
}

void overlay_servers_add_failures(const struct overlay_servers *servers, struct words *failures)
{
	list_each (server, servers) {
		const char *reason = receive_failure(server, MSG_DONTWAIT);

		if (reason)
			list_add(failures,
				 format("the job could not read all of the overlay %s: %s; run it "
					"again, and check the file with e2fsck -f if this recurs",
					server->overlay->path, reason));
	}
}

void overlay_servers_stop(struct overlay_servers *servers)
{
	list_each (server, servers) {
		close_fd(&server->socket);
		/* The supervisor may have reaped it, and the orphan guard is not its parent. */
		if (server->pid > 0 && waitpid(server->pid, NULL, WNOHANG) == 0 &&
		    kill(server->pid, SIGKILL) == 0)
			waitpid(server->pid, NULL, 0);
	}
	servers->count = 0;
}
