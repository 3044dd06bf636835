#include "runtime/privileges.h"

#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>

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

DEFINE_CLEANUP(release_filter, void, seccomp_release)
DEFINE_CLEANUP(release_capabilities, struct _cap_struct, cap_free)

static int drop_capabilities(struct error *err)
{
	scoped(release_capabilities) cap_t none = cap_init();

	/* The bounding set first: emptying it takes CAP_SETPCAP. */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_drop_bound(capability) < 0)
			return fail_errno(err, "drop capability %d", capability);
	if (!none || cap_set_proc(none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "drop capabilities");
	return 0;
}

static int load_filter(struct error *err)
{
	scoped(release_filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	/* A program of an ABI that is left out would be killed at its first call. */
	uint32_t narrow = seccomp_arch_native() == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM;
	int result = filter ? seccomp_arch_add(filter, narrow) : -ENOMEM;

	array_each (call, denied_calls)
		if (result == 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), *call, 0);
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

int privileges_drop(struct error *err)
{
	return drop_capabilities(err) < 0 ? -1 : load_filter(err);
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
