#include "runtime/emulation/owner_calls.h"

#include <linux/capability.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "runtime/base/text.h"
#include "runtime/emulation/credentials.h"
#include "runtime/emulation/ownership.h"

/* Returns false if the kernel's own answer is the right one, as it is for most files. */
static bool find_other_owner(const struct call *call, int flags, struct file *file,
			     struct owner *owner)
{
	if (lookup(call, call->args[0], call->args[1], flags, file) < 0)
		return false;
	*owner = ownership_of(call, file);
	return owner->uid != file->status.uid || owner->gid != file->status.gid ||
	       owner->device_type;
}

long emulate_fstatat(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	struct owner owner;
	struct stat status;

	/* On x86-64 and AArch64, the C library's struct stat is the kernel's. */
	if (!find_other_owner(call, (int)call->args[3], &file, &owner) ||
	    fstatat(file.directory, file.name, &status, AT_THIS_FILE) < 0)
		return CALL_CONTINUE;
	status.st_uid = owner.uid;
	status.st_gid = owner.gid;
	if (owner.device_type) {
		status.st_mode = owner.device_type | (status.st_mode & ALLPERMS);
		status.st_rdev = owner.device;
		status.st_size = status.st_blocks = 0;
	}
	return call_write(call, call->args[2], &status, sizeof status);
}

long emulate_statx(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	int flags = (int)call->args[2];
	struct cached_status status;
	struct owner owner;

	if (!find_other_owner(call, flags, &file, &owner) ||
	    syscall(SYS_statx, file.directory, file.name, flags | AT_THIS_FILE,
		    (unsigned)call->args[3], &status) < 0)
		return CALL_CONTINUE;
	status.uid = owner.uid;
	status.gid = owner.gid;
	if (owner.device_type) {
		status.mode = (uint16_t)(owner.device_type | (status.mode & ALLPERMS));
		status.device_major = major(owner.device);
		status.device_minor = minor(owner.device);
		status.size = status.blocks = 0;
	}
	return call_write(call, call->args[4], &status, sizeof status);
}

/* cp -p and tar rely on this check, or else they would give a user's copies away. */
static bool may_change_owner(const struct call *call, const struct owner *old,
			     const struct owner *new)
{
	const struct credentials caller = credentials_of(call->thread);

	return credentials_allow(&caller, CAP_CHOWN) ||
	       (old->uid == caller.user.file && new->uid == old->uid &&
		(new->gid == old->gid || credentials_have_group(&caller, new->gid)));
}

long emulate_fchownat(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	uint32_t uid = (uint32_t)call->args[2], gid = (uint32_t)call->args[3];
	int flags = (int)call->args[4];

	if ((flags & ~AT_THIS_FILE) || (uid == ID_UNCHANGED && gid == ID_UNCHANGED))
		return CALL_CONTINUE;
	if (lookup(call, call->args[0], call->args[1], flags, &file) < 0)
		return -errno;
	if (!file_is_the_jobs(&file))
		return 0;

	struct owner old = ownership_of(call, &file), new = old;

	new.uid = uid == ID_UNCHANGED ? old.uid : uid;
	new.gid = gid == ID_UNCHANGED ? old.gid : gid;
	if (!may_change_owner(call, &old, &new))
		return -EPERM;
	/* Like any chown, this clears a setuid bit, and copies a link of the image up. */
	if (fchownat(file.directory, file.name, (uid_t)-1, (gid_t)-1, AT_THIS_FILE) < 0 &&
	    errno == EROFS)
		return -EROFS;
	return ownership_record(file.directory, file.name, file.status.mode, &new);
}

/* Returns the size of what is left of the list. */
static size_t remove_our_names(char *names, size_t size)
{
	size_t kept = 0;

	for (size_t at = 0, length; at < size; at += length) {
		length = strlen(names + at) + 1;
		if (after(names + at, OWNER_ATTRIBUTE))
			continue;
		memmove(names + kept, names + at, length);
		kept += length;
	}
	return kept;
}

static int find_listed_file(const struct call *call, struct file *file)
{
	if (call->number == SYS_flistxattr)
		return lookup(call, call->args[0], 0, AT_EMPTY_PATH, file);
	return lookup(call, (uint64_t)AT_FDCWD, call->args[0],
		      call->number == SYS_llistxattr ? AT_SYMLINK_NOFOLLOW : 0, file);
}

long emulate_listxattr(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	char names[XATTR_LIST_MAX];
	size_t room = call->args[2];

	if (find_listed_file(call, &file) < 0 || !owner_is_in_own_attribute(file.status.mode))
		return CALL_CONTINUE;

	ssize_t size = listxattr(file_path(&file).text, names, sizeof names);
	size_t kept = size < 0 ? 0 : remove_our_names(names, (size_t)size);

	if (size < 0 || kept == (size_t)size)
		return CALL_CONTINUE;
	if (room && room < kept)
		return -ERANGE;
	return room && call_write(call, call->args[1], names, kept) < 0 ? -EFAULT : (long)kept;
}
