#include "images/index/output.h"

#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* The magic follows the 32 bytes of the launch line. */
#define SIF_MAGIC "SIF_MAGIC"
enum { SIF_MAGIC_OFFSET = 32 };

bool file_is_sif(const char *path)
{
	char head[SIF_MAGIC_OFFSET + sizeof SIF_MAGIC] = "";

	file_read_head(AT_FDCWD, path, head, sizeof head);
	return equal(head + SIF_MAGIC_OFFSET, SIF_MAGIC);
}

int output_check_replaceable(const char *path, bool force, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return 0;
	if (!S_ISREG(status.st_mode))
		return fail(err, "%s is not a regular file; name the SIF itself", path);
	if (!force && status.st_size && !file_is_sif(path))
		return fail(err,
			    "%s exists and is no SIF, so it is not replaced; name another file, or "
			    "remove it first",
			    path);
	return 0;
}

int output_check_sandbox(const char *path, bool force, struct error *err)
{
	struct words names = { 0 };
	struct stat status;

	if (access(path_parent(path), W_OK | X_OK) < 0)
		return error_set_errno(err, "write %s", path),
		       fail_advice(err, "choose another place");
	if (lstat(path, &status) < 0)
		return 0;

	bool is_listed = S_ISDIR(status.st_mode) && directory_names(AT_FDCWD, path, &names) == 0;
	bool is_sandbox = words_contain(&names, ".singularity.d") && words_contain(&names, "proc");

	if (is_listed && (!names.count || (force && is_sandbox)))
		return 0;
	return fail(
		err,
		"%s exists%s, so it is not replaced; name another directory, or remove it first",
		path, is_sandbox ? "" : " and is no sandbox");
}
