#include "runtime/emulation/open_files.h"

#include <errno.h>
#include <fcntl.h>

#include "runtime/base/scope.h"

/* The kernel grants a write lease only on a file that no one else has open. */
bool file_is_open_elsewhere(int directory, const char *name)
{
	auto_close int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	return fcntl(fd, F_SETLEASE, F_WRLCK) < 0 && errno == EAGAIN;
}
