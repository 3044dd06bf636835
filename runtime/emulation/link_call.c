#include "runtime/emulation/link_call.h"

#include "runtime/emulation/open_files.h"
#include "runtime/emulation/ownership.h"
#include "runtime/host/privileges.h"

static int link_file(const struct file *from, const struct file *to)
{
	return linkat(from->directory, from->name, to->directory, to->name, 0);
}

static bool seem_different(const struct file *one, const struct file *other)
{
	struct stat first, second;

	return fstatat(one->directory, one->name, &first, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstatat(other->directory, other->name, &second, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (first.st_dev != second.st_dev || first.st_ino != second.st_ino);
}

/* overlayfs forgets the old number only with the name. */
static int renew_name(const struct file *old, const struct file *new)
{
	struct stat parent;

	if (file_is_open_elsewhere(old->directory, old->name) ||
	    fstat(old->directory, &parent) < 0 || unlinkat(old->directory, old->name, 0) < 0)
		return 0;
	if (link_file(new, old) < 0)
		return -1;
	utimensat(old->directory, ".", (struct timespec[]){ parent.st_atim, parent.st_mtim }, 0);
	return 0;
}

/* A link needs no right to write to the old name's directory. Returns 0 or a negated errno. */
static long renew_or_undo(const struct file *old, const struct file *new)
{
	bool did_override = privileges_override_modes(true);
	long result = renew_name(old, new) < 0 ? -errno : 0;

	if (result < 0)
		renameat(new->directory, new->name, old->directory, old->name);
	privileges_override_modes(did_override);
	return result;
}

long emulate_linkat(const struct call *call)
{
	auto_file struct file from = FILE_NONE, to = FILE_NONE;
	int flags = (int)call->args[4];

	if ((flags & ~AT_SYMLINK_FOLLOW) ||
	    lookup(call, call->args[0], call->args[1], flags ? 0 : AT_SYMLINK_NOFOLLOW, &from) <
		    0 ||
	    !S_ISREG(from.status.mode) || !*from.name || !file_is_the_jobs(&from) ||
	    lookup_name(call, call->args[2], call->args[3], AT_SYMLINK_NOFOLLOW, &to) < 0 ||
	    to.has_final_slash || link_file(&from, &to) < 0)
		return CALL_CONTINUE;

	long result = seem_different(&from, &to) ? renew_or_undo(&from, &to) : 0;

	if (result < 0)
		return result;
	/* A caller that a signal has interrupted repeats its call, and must not find the name. */
	if (call_answer(call, 0) < 0)
		unlinkat(to.directory, to.name, 0);
	return CALL_ANSWERED;
}
