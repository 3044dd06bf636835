#include "images/io/anonymous_file.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "runtime/base/text.h"

int anonymous_file(int directory)
{
	static atomic_uint serial;
	/* Some file systems lack O_TMPFILE. */
	const char *name = format("nameless-%u", serial++);
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		unlinkat(directory, name, 0);
	return fd;
}
