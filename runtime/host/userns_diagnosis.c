#include "runtime/host/userns_diagnosis.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

struct diagnosis {
	const char *cause, *fix;
};

static const char *read_text(const char *path)
{
	char text[4096];

	file_read_head(AT_FDCWD, path, text, sizeof text);
	return text_trimmed(text);
}

static const char *sysctl_command(const char *setting)
{
	return format("as root: echo %s >/etc/sysctl.d/90-berth.conf && sysctl --system", setting);
}

static struct diagnosis find_limit(void)
{
	bool of_mounts = equal(read_text("/proc/sys/user/max_mnt_namespaces"), "0");
	const char *name = of_mounts ? "max_mnt_namespaces" : "max_user_namespaces";

	return (struct diagnosis){ format("this node allows no more of them, as user.%s is %s",
					  name, read_text(path_join("/proc/sys/user", name))),
				   format("raise user.%s, %s", name,
					  sysctl_command(format("user.%s=15000", name))) };
}

static struct diagnosis find_denial(void)
{
	const char *label = read_text("/proc/self/attr/current"),
		   *status = read_text("/proc/self/status");
	bool in_container = file_exists(AT_FDCWD, "/var/run/secrets/kubernetes.io") ||
			    file_exists(AT_FDCWD, "/dev/termination-log") ||
			    file_exists(AT_FDCWD, "/.dockerenv");
	const char *berth = text_shell_word(path_installed("bin/berth"));

	if (equal(read_text("/proc/sys/kernel/unprivileged_userns_clone"), "0"))
		return (struct diagnosis){ "they are turned off on this node",
					   sysctl_command("kernel.unprivileged_userns_clone=1") };
	/*
	 * Ubuntu moves a process that creates a user namespace into the profile
	 * unprivileged_userns. Any other enforced profile belongs to a container.
	 */
	if (ends_with(label, "(enforce)") && !strstr(label, "unprivileged_userns"))
		return (struct diagnosis){
			format("the AppArmor profile %s forbids them, or mounts in them", label),
			"in a pod, set securityContext.appArmorProfile.type to Unconfined"
		};
	if (equal(read_text("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"), "1"))
		return (struct diagnosis){
			"AppArmor restricts them to programs that have a profile",
			format("as root: %s doctor --apparmor-profile >/etc/apparmor.d/berth && "
			       "apparmor_parser -r /etc/apparmor.d/berth",
			       berth)
		};
	if (strstr(status, "\nSeccomp:\t2"))
		return (struct diagnosis){
			"a seccomp filter forbids them, as a pod's default one does",
			"in a pod, set securityContext.seccompProfile.type to Unconfined"
		};
	if (in_container)
		return (struct diagnosis){
			"the container that berth runs in may not map its user, or make mounts",
			"in a pod, set securityContext.runAsUser to another than 0, and its "
			"AppArmor profile to Unconfined"
		};
	return (struct diagnosis){
		"a chroot or a security module forbids them",
		"start berth outside any chroot, and look for a denial in the audit log"
	};
}

int userns_diagnose(struct error *err)
{
	int number = errno;
	struct diagnosis found =
		number == ENOSPC		      ? find_limit()
		: number == EPERM || number == EACCES ? find_denial()
		: number == EINVAL || number == ENOSYS
			? (struct diagnosis){ "this kernel lacks them",
					      "boot one that has CONFIG_USER_NS" }
			: (struct diagnosis){ "the node is short of memory or processes",
					      "try again, and see ulimit -u" };

	error_set(err, "set up a user namespace: %s: %s; %s", strerror(number), found.cause,
		  found.fix);
	err->number = number;
	return -1;
}
