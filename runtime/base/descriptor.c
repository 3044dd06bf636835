#include "runtime/base/descriptor.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "runtime/base/scope.h"
#include "runtime/base/tree.h"

struct fd_message {
	char byte;
	struct iovec body;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static struct msghdr *prepare(struct fd_message *fd_message)
{
	*fd_message = (struct fd_message){
		.body = { &fd_message->byte, 1 },
		.message = { .msg_iov = &fd_message->body,
			     .msg_iovlen = 1,
			     .msg_control = fd_message->control,
			     .msg_controllen = sizeof fd_message->control },
	};
	return &fd_message->message;
}

int descriptor_send(int socket, int fd)
{
	struct fd_message fd_message;
	struct cmsghdr *header = (struct cmsghdr *)prepare(&fd_message)->msg_control;

	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(sizeof fd);
	memcpy(CMSG_DATA(header), &fd, sizeof fd);
	return sendmsg(socket, &fd_message.message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int descriptor_receive(int socket)
{
	struct fd_message fd_message;
	int fd;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, prepare(&fd_message), MSG_CMSG_CLOEXEC)) < 0)
		return -1;

	const struct cmsghdr *header = CMSG_FIRSTHDR(&fd_message.message);

	if (!header || header->cmsg_type != SCM_RIGHTS)
		return errno = ECONNRESET, -1;
	memcpy(&fd, CMSG_DATA(header), sizeof fd);
	return fd;
}

void descriptors_close_from(int first)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, "/proc/self/fd");

	for (const struct dirent *entry; listing && (entry = directory_next(listing));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd >= first && fd != dirfd(listing))
			close(fd);
	}
}

void descriptors_fill_standard(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			return;
}
