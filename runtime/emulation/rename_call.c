#include "runtime/emulation/rename_call.h"

#include "runtime/emulation/directory_move.h"
#include "runtime/emulation/ownership.h"
#include "runtime/host/privileges.h"

/* RENAME_EXCHANGE */
enum { EXCHANGE = 2 };

static int rename_file(const struct file *from, const struct file *to, unsigned flags)
{
	return (int)syscall(SYS_renameat2, from->directory, from->name, to->directory, to->name,
			    flags);
}

/* A rename between mounts also gives EXDEV, and the caller must see that one. */
static bool are_on_one_mount(const struct file *from, const struct file *to)
{
	struct cached_status old_parent, new_parent;

	return stat_cached(from->directory, "", AT_EMPTY_PATH, &old_parent) == 0 &&
	       stat_cached(to->directory, "", AT_EMPTY_PATH, &new_parent) == 0 &&
	       old_parent.mount == new_parent.mount;
}

static int rename_in_overlay(const struct call *call, const struct file *from,
			     const struct file *to, unsigned flags)
{
	if (rename_file(from, to, flags) == 0)
		return 0;
	if (errno != EXDEV || !S_ISDIR(from->status.mode) || (flags & EXCHANGE))
		return -1;

	/* The kernel has checked the caller's rights, and a rename needs none below the top. */
	bool did_override = privileges_override_modes(true);
	int result = directory_move(call->thread, from, to, flags), number = errno;

	privileges_override_modes(did_override);
	return errno = number, result;
}

static void move_owner(const struct file *from, const struct owner *owner, const struct file *to)
{
	if (!owner_is_in_own_attribute(from->status.mode))
		ownership_record(to->directory, to->name, from->status.mode, owner);
}

/* The name that the link has left needs no record, and room for records is scarce. */
static void forget_owner(const struct file *file)
{
	struct owner usual;

	if (owner_is_in_own_attribute(file->status.mode))
		return;
	owner_read(file->directory, "", &(struct stat){ .st_mode = S_IFDIR }, &usual);
	ownership_record(file->directory, file->name, file->status.mode, &usual);
}

static long rename_and_answer(const struct call *call, const struct file *from,
			      const struct file *to, unsigned flags)
{
	const struct owner owner = ownership_of(call, from);
	const struct owner other = flags & EXCHANGE ? ownership_of(call, to) : owner;

	if (rename_in_overlay(call, from, to, flags) < 0)
		return -errno;
	forget_owner(from);
	move_owner(from, &owner, to);
	if (flags & EXCHANGE)
		move_owner(to, &other, from);
	/* A caller that a signal has interrupted repeats its call, and must find the old name. */
	if (call_answer(call, 0) < 0 && !to->exists && rename_file(to, from, 0) == 0)
		move_owner(from, &owner, from);
	return CALL_ANSWERED;
}

long emulate_renameat2(const struct call *call)
{
	auto_file struct file from = FILE_NONE, to = FILE_NONE;
	unsigned flags = (unsigned)call->args[4];

	if (lookup_name(call, call->args[0], call->args[1], AT_SYMLINK_NOFOLLOW, &from) < 0 ||
	    !from.exists || !file_is_the_jobs(&from) ||
	    (S_ISREG(from.status.mode) && !(flags & EXCHANGE)) ||
	    lookup_name(call, call->args[2], call->args[3], AT_SYMLINK_NOFOLLOW, &to) < 0 ||
	    !*from.name || !*to.name || !are_on_one_mount(&from, &to) ||
	    (!S_ISDIR(from.status.mode) && (from.has_final_slash || to.has_final_slash)))
		return CALL_CONTINUE;
	return rename_and_answer(call, &from, &to, flags);
}
