#include "images/ext3/private_mounts.h"

#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/file.h"

static int map_id(const char *file, unsigned inner, unsigned outer)
{
	char line[32];

	snprintf(line, sizeof line, "%u %u 1", inner, outer);
	return file_write_control(AT_FDCWD, file, line);
}

/* Only ambient capabilities survive an exec by a user other than 0. */
static int keep_right_to_mount(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) < 0)
		return -1;
	sets[0].inheritable |= CAP_TO_MASK(CAP_SYS_ADMIN);
	if (syscall(SYS_capset, &header, sets) < 0)
		return -1;
	return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_ADMIN, 0, 0);
}

int private_mounts_enter(struct inner_ids ids)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ||
	    file_write_control(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 ||
	    map_id("/proc/self/uid_map", ids.uid, uid) < 0 ||
	    map_id("/proc/self/gid_map", ids.gid, gid) < 0 || keep_right_to_mount() < 0)
		return -1;
	return mount("tmpfs", PRIVATE_MOUNT_POINT, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700");
}
