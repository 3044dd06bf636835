#include "runtime/emulation/notification.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/host/processes.h"

/* Old headers lack struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd. */
struct notification {
	uint64_t id;
	uint32_t thread, flags;
	int32_t number;
	uint32_t abi;
	uint64_t instruction, args[6];
};

struct response {
	uint64_t id;
	int64_t value;
	int32_t error;
	uint32_t flags;
};

struct new_descriptor {
	uint64_t id;
	uint32_t flags, source, number, descriptor_flags;
};

#define NOTIFY_RECEIVE _IOWR('!', 0, struct notification)
#define NOTIFY_SEND _IOWR('!', 1, struct response)
#define NOTIFY_ID_VALID _IOW('!', 2, uint64_t)
#define NOTIFY_ADD_FD _IOW('!', 3, struct new_descriptor)
#define NOTIFY_SET_FLAGS _IOW('!', 4, uint64_t)

enum { RESPONSE_CONTINUE = 1, SYNC_WAKE_UP = 1 };
/* No page is smaller, so a read that stays within such a piece is whole or fails. */
enum { PIECE_BYTES = 4096 };

/* Adding a descriptor is the newest operation. A kernel that knows it misses the notification. */
bool listener_is_complete(int listener)
{
	const struct call none = { .listener = listener };

	return call_add_descriptor(&none, listener, false) < 0 && errno == ENOENT;
}

void listener_wake_synchronously(int listener)
{
	ioctl(listener, NOTIFY_SET_FLAGS, (unsigned long)SYNC_WAKE_UP);
}

int call_receive(int listener, struct call *call)
{
	struct notification received = { 0 };

	if (ioctl(listener, NOTIFY_RECEIVE, &received) < 0)
		return -1;
	*call = (struct call){ listener, received.id, (pid_t)received.thread,
			       .number = received.number };
	memcpy(call->args, received.args, sizeof call->args);
	return 0;
}

int call_answer(const struct call *call, long result)
{
	struct response response = { .id = call->id };

	if (result == CALL_CONTINUE)
		response.flags = RESPONSE_CONTINUE;
	else if (result < 0)
		response.error = (int32_t)result;
	else
		response.value = result;
	return (int)TEMP_FAILURE_RETRY(ioctl(call->listener, NOTIFY_SEND, &response));
}

int call_add_descriptor(const struct call *call, int fd, bool closes_on_exec)
{
	struct new_descriptor added = { .id = call->id,
					.source = (uint32_t)fd,
					.descriptor_flags = closes_on_exec ? O_CLOEXEC : 0 };

	return (int)TEMP_FAILURE_RETRY(ioctl(call->listener, NOTIFY_ADD_FD, &added));
}

static struct iovec in_caller(uint64_t address, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

int call_read(const struct call *call, uint64_t address, void *data, size_t size)
{
	struct iovec ours = { data, size }, theirs = in_caller(address, size);

	if (process_vm_readv(call->thread, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
		return errno = EFAULT, -1;
	return 0;
}

int call_read_path(const struct call *call, uint64_t address, char path[PATH_MAX])
{
	for (size_t done = 0, size; done < PATH_MAX; done += size) {
		size = MIN(PATH_MAX - done, PIECE_BYTES - (address + done) % PIECE_BYTES);
		if (call_read(call, address + done, path + done, size) < 0)
			return -1;
		if (memchr(path + done, 0, size))
			return 0;
	}
	return errno = ENAMETOOLONG, -1;
}

long call_write(const struct call *call, uint64_t address, const void *data, size_t size)
{
	struct iovec ours = { (void *)data, size }, theirs = in_caller(address, size);

	/* Before Linux 5.19 a signal ends the wait, and the caller may then reuse the memory. */
	if (ioctl(call->listener, NOTIFY_ID_VALID, &call->id) < 0 ||
	    process_vm_writev(call->thread, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
		return -EFAULT;
	return 0;
}

long call_read_status(const struct call *call, const char *label, int base)
{
	char status[256] = "";

	file_read_head(AT_FDCWD, proc_path(call->thread, "status").text, status, sizeof status);

	const char *line = strstr(status, label);

	return line ? strtol(line + strlen(label), NULL, base) : -1;
}
