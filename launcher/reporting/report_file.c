#include "launcher/reporting/report_file.h"

#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/text.h"

int report_file_open(const char *pattern, const struct allocation *allocation, struct error *err)
{
	const char *path = text_replace(
		text_replace(pattern, "{rank}", allocation->rank ? allocation->rank : "0"),
		"{index}", allocation->array_index ? allocation->array_index : "0");
	/* Truncating /dev/stdout would wipe the job's log. */
	int fd = open(path,
		      O_WRONLY | O_CREAT | O_CLOEXEC |
			      (text_matches(path, "/dev/std* /dev/fd/* /proc/self/fd/*") ? O_APPEND
											 : O_TRUNC),
		      0666);

	return fd < 0 ? fail_errno(err, "--report %s", path) : fd;
}

int report_file_write(int fd, const char *text)
{
	bool is_own_file = !(fcntl(fd, F_GETFL) & O_APPEND);
	struct stat status;

	/* Where there are no locks it is written all the same. */
	if (is_own_file && lockf(fd, F_LOCK, 0) == 0 && fstat(fd, &status) == 0 && status.st_size &&
	    ftruncate(fd, 0) < 0)
		return -1;
	return write_all(fd, text, strlen(text)) < 0 ? -1 : close(fd);
}
