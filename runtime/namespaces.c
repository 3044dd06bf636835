#include "runtime/namespaces.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static bool setting_is(const char *name, const char *value)
{
	char text[32];

	return file_peek(AT_FDCWD, format("/proc/sys/%s", name), text, sizeof text) == 0 &&
	       equal(text_trimmed(text), value);
}

int namespaces_explain_refusal(struct error *err)
{
	error_set_errno(err, "set up a user namespace");
	if (setting_is("kernel/apparmor_restrict_unprivileged_userns", "1"))
		return fail_advice(err,
				   "AppArmor restricts them on this node: an administrator can "
				   "give %s a profile with the rule 'userns,', or set "
				   "kernel.apparmor_restrict_unprivileged_userns=0",
				   path_installed("bin/berth"));
	if (setting_is("kernel/unprivileged_userns_clone", "0"))
		return fail_advice(err, "they are turned off on this node: an administrator can "
					"set kernel.unprivileged_userns_clone=1");
	if (err->number == ENOSPC)
		return fail_advice(err, "this node allows no more of them: an administrator can "
					"raise user.max_user_namespaces");
	if (err->number == EPERM || err->number == EACCES)
		return fail_advice(err, "a seccomp filter, as in a pod, or a chroot forbids them "
					"here: in a pod, set seccompProfile to Unconfined");
	return -1;
}

static int write_setting(const char *path, const char *text)
{
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

static int raise_loopback(struct error *err)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_RUNNING };

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return fail_errno(err, "raise the loopback interface for --unshare net");
	return 0;
}

int namespaces_set_up(const struct plan *plan, struct error *err)
{
	uid_t uid = plan->identity.uid;
	gid_t gid = plan->identity.gid;

	/* Supplementary groups stay, unmapped: they still open the group's files and devices. */
	if (write_setting("/proc/self/setgroups", "deny") < 0 ||
	    write_setting("/proc/self/uid_map", format("%u %u 1", uid, uid)) < 0 ||
	    write_setting("/proc/self/gid_map", format("%u %u 1", gid, gid)) < 0)
		return namespaces_explain_refusal(err);
	return plan->namespaces & CLONE_NEWNET ? raise_loopback(err) : 0;
}
