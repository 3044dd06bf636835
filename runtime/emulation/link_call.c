#include "runtime/emulation/link_call.h"

#include <pthread.h>

#include "runtime/emulation/open_files.h"
#include "runtime/emulation/ownership.h"
#include "runtime/host/privileges.h"

static bool seem_different(const struct file *one, const struct file *other)
{
	struct stat first, second;

	return fstatat(one->directory, one->name, &first, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstatat(other->directory, other->name, &second, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (first.st_dev != second.st_dev || first.st_ino != second.st_ino);
}

static int make_symbolic_link(const struct file *target, const char *name)
{
	char path[PATH_MAX];

	return file_full_path(target, path) < 0 ? -1 : symlinkat(path, target->directory, name);
}

/*
 * overlayfs forgets the old number only with the name, and will not rename one name of a file onto
 * another. A symbolic link takes the name in between, so that the job can open it at every moment.
 * Returns 0, or a negated errno after taking the new name away.
 */
static long renew_name(const struct file *old, const struct file *new)
{
	int directory = new->directory;
	const struct file_path name = file_temporary_name();
	const char *temporary = name.text;
	long result = 0;

	if (make_symbolic_link(new, temporary) < 0 ||
	    renameat(directory, temporary, old->directory, old->name) < 0) {
		result = -errno;
		unlinkat(directory, new->name, 0);
	} else if (linkat(directory, new->name, directory, temporary, 0) < 0 ||
		   renameat(directory, temporary, old->directory, old->name) < 0) {
		result = -errno;
		renameat(directory, new->name, old->directory, old->name);
	}
	if (result < 0)
		unlinkat(directory, temporary, 0);
	return result;
}

/* A link needs no right to write to the old name's directory, and does not change its times. */
static long renew_name_unseen(const struct file *old, const struct file *new)
{
	bool did_override = privileges_override_modes(true);
	struct stat parent;
	bool has_times = fstat(old->directory, &parent) == 0;
	long result = renew_name(old, new);

	if (has_times)
		utimensat(old->directory, ".",
			  (struct timespec[]){ parent.st_atim, parent.st_mtim }, 0);
	privileges_override_modes(did_override);
	return result;
}

static long link_as_one_file(const struct call *call, const struct file *old,
			     const struct file *new)
{
	if (linkat(old->directory, old->name, new->directory, new->name, 0) < 0)
		return CALL_CONTINUE;
	if (!seem_different(old, new))
		return 0;
	if (call->emulates_root)
		return file_is_open_elsewhere(old->directory, old->name)
			       ? 0
			       : renew_name_unseen(old, new);
	if (!file_has_descriptor(old))
		return renew_name_unseen(old, new);
	unlinkat(new->directory, new->name, 0);
	return -EXDEV;
}

long emulate_linkat(const struct call *call)
{
	/* Another thread must not link to the symbolic link of renew_name. */
	static pthread_mutex_t linking = PTHREAD_MUTEX_INITIALIZER;
	auto_file struct file from = FILE_NONE, to = FILE_NONE;
	int flags = (int)call->args[4];

	if ((flags & ~AT_SYMLINK_FOLLOW) ||
	    lookup(call, call->args[0], call->args[1], flags ? 0 : AT_SYMLINK_NOFOLLOW, &from) <
		    0 ||
	    !S_ISREG(from.status.mode) || !*from.name || !file_is_the_jobs(&from) ||
	    lookup_name(call, call->args[2], call->args[3], AT_SYMLINK_NOFOLLOW, &to) < 0 ||
	    to.has_final_slash || !file_is_the_jobs(&to))
		return CALL_CONTINUE;
	pthread_mutex_lock(&linking);

	long result = link_as_one_file(call, &from, &to);

	pthread_mutex_unlock(&linking);
	if (result != 0)
		return result;
	/* A caller that a signal has interrupted repeats its call, and must not find the name. */
	if (call_answer(call, 0) < 0)
		unlinkat(to.directory, to.name, 0);
	return CALL_ANSWERED;
}
