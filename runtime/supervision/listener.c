#include "runtime/supervision/listener.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Ranks share a scratch, so each has its own socket. This form of the path is always short. */
static struct sockaddr_un address_of(const struct listener *self)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof address.sun_path, "%s/" SCRATCH_SOCKETS "/%d",
		 path_of_fd(self->scratch->locked_dir.fd), getpid());
	return address;
}

int listener_open(struct listener *self, struct error *err)
{
	if (!self->handler.serve)
		return 0;

	const struct sockaddr_un address = address_of(self);

	/* A rank that was killed may have had the same process id. */
	unlink(address.sun_path);
	self->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	/* F_SETSIG makes the kernel mark the signal, so that it differs from one sent by kill. */
	if (self->socket >= 0 && fcntl(self->socket, F_SETOWN, getpid()) == 0 &&
	    fcntl(self->socket, F_SETSIG, SIGIO) == 0 &&
	    fcntl(self->socket, F_SETFL, O_ASYNC | O_NONBLOCK) == 0 &&
	    bind(self->socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
	    listen(self->socket, SOMAXCONN) == 0)
		return 0;
	error_set_errno(err, "make a socket for the job in %s", self->scratch->path);
	close_fd(&self->socket);
	return -1;
}

static void forget_ended_servers(struct processes *servers)
{
	size_t kept = 0;

	for (size_t i = 0; i < servers->count; i++)
		if (kill(servers->pids[i], 0) == 0)
			servers->pids[kept++] = servers->pids[i];
	servers->count = kept;
}

void listener_accept(struct listener *self)
{
	forget_ended_servers(&self->servers);
	for (;;) {
		auto_close int connection = accept4(self->socket, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			return;

		pid_t server = fork();

		if (server == 0) {
			self->handler.serve(connection, self->scratch->path, self->handler.context);
			_exit(0);
		}
		if (server > 0)
			processes_add(&self->servers, server);
	}
}

void listener_close(struct listener *self)
{
	if (self->socket >= 0)
		unlink(address_of(self).sun_path);
	close_fd(&self->socket);
	processes_free(&self->servers);
}
