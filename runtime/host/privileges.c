#include "runtime/host/privileges.h"

#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "runtime/base/memory.h"
#include "runtime/base/scope.h"

/*
 * A deny list, as MPI, debuggers, profilers and GPU runtimes use nearly everything else, and an
 * allow list for two ABIs would cost more to load than the rest of a start.
 */
static const int denied_calls[] = {
	SCMP_SYS(init_module),	     SCMP_SYS(finit_module),
	SCMP_SYS(delete_module),     SCMP_SYS(kexec_load),
	SCMP_SYS(kexec_file_load),   SCMP_SYS(swapon),
	SCMP_SYS(swapoff),	     SCMP_SYS(reboot),
	SCMP_SYS(settimeofday),	     SCMP_SYS(stime),
	SCMP_SYS(clock_settime),     SCMP_SYS(clock_settime64),
	SCMP_SYS(open_by_handle_at),
};

/* Package managers give files away and change their user, and do not look at the result. */
static const int faked_calls[] = {
	SCMP_SYS(chown),       SCMP_SYS(fchown),      SCMP_SYS(lchown),	    SCMP_SYS(fchownat),
	SCMP_SYS(chown32),     SCMP_SYS(fchown32),    SCMP_SYS(lchown32),   SCMP_SYS(setuid),
	SCMP_SYS(setgid),      SCMP_SYS(setreuid),    SCMP_SYS(setregid),   SCMP_SYS(setresuid),
	SCMP_SYS(setresgid),   SCMP_SYS(setfsuid),    SCMP_SYS(setfsgid),   SCMP_SYS(setgroups),
	SCMP_SYS(setuid32),    SCMP_SYS(setgid32),    SCMP_SYS(setreuid32), SCMP_SYS(setregid32),
	SCMP_SYS(setresuid32), SCMP_SYS(setresgid32), SCMP_SYS(setfsuid32), SCMP_SYS(setfsgid32),
	SCMP_SYS(setgroups32), SCMP_SYS(capset),
};

/* With SETFCAP, rpm's file capabilities can really be set. apk runs its scripts through chroot. */
static const cap_value_t root_capabilities[] = { CAP_CHOWN,	      CAP_DAC_OVERRIDE,
						 CAP_DAC_READ_SEARCH, CAP_FOWNER,
						 CAP_FSETID,	      CAP_SETFCAP,
						 CAP_SYS_CHROOT };

DEFINE_CLEANUP(release_filter, void, seccomp_release)
DEFINE_CLEANUP(release_capabilities, struct _cap_struct, cap_free)

static int drop_capabilities(bool as_root, struct error *err)
{
	scoped(release_capabilities) cap_t kept = cap_init();
	int count = as_root ? COUNT(root_capabilities) : 0;

	if (!kept ||
	    (count && (cap_set_flag(kept, CAP_PERMITTED, count, root_capabilities, CAP_SET) < 0 ||
		       cap_set_flag(kept, CAP_EFFECTIVE, count, root_capabilities, CAP_SET) < 0)))
		return fail_errno(err, "choose capabilities");
	/* The bounding set first: emptying it takes CAP_SETPCAP. */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
		cap_flag_value_t is_kept = CAP_CLEAR;

		cap_get_flag(kept, capability, CAP_PERMITTED, &is_kept);
		if (!is_kept && cap_drop_bound(capability) < 0)
			return fail_errno(err, "drop capability %d", capability);
	}
	if (cap_set_proc(kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "drop capabilities");
	return 0;
}

/* Returns libseccomp's result. */
static int fake_root(scmp_filter_ctx filter)
{
	static const mode_t devices[] = { S_IFCHR, S_IFBLK };
	int result = 0;

	array_each (call, faked_calls)
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), *call, 0);
	array_each (type, devices) {
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(mknod), 1,
						  SCMP_A1(SCMP_CMP_MASKED_EQ, S_IFMT, *type));
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(mknodat), 1,
						  SCMP_A2(SCMP_CMP_MASKED_EQ, S_IFMT, *type));
	}
	return result;
}

static int load_filter(bool as_root, struct error *err)
{
	scoped(release_filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	/* A program of an ABI that is left out would be killed at its first call. */
	uint32_t narrow = seccomp_arch_native() == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM;
	int result = filter ? seccomp_arch_add(filter, narrow) : -ENOMEM;

	array_each (call, denied_calls)
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), *call, 0);
	if (result == 0 && as_root)
		result = fake_root(filter);
	if (result == 0) {
		/* SPEC_ALLOW, or older kernels slow the job down with a mitigation. 4.15 lacks it.
		 */
		seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
		seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
		result = seccomp_load(filter);
	}
	errno = -result;
	return result < 0 ? fail_errno(err, "load the system call filter") : 0;
}

int privileges_drop(bool as_root, struct error *err)
{
	return drop_capabilities(as_root, err) < 0 ? -1 : load_filter(as_root, err);
}

int privileges_pass_on(struct error *err)
{
	scoped(release_capabilities) cap_t all = cap_from_text("=eip");

	if (!all || cap_set_proc(all) < 0)
		return fail_errno(err, "make capabilities inheritable");
	/* We are not uid 0, so only ambient ones survive an exec. They go with the permitted ones.
	 */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_set_ambient(capability, CAP_SET) < 0)
			return fail_errno(err, "raise capability %d", capability);
	return 0;
}
