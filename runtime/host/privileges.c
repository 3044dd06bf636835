#include "runtime/host/privileges.h"

#include <linux/seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "runtime/base/memory.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/host/seccomp_filters.h"

/* rpm needs CAP_SETFCAP to set file capabilities, and apk runs its scripts through chroot. */
static const cap_value_t root_capabilities[] = { CAP_CHOWN,	      CAP_DAC_OVERRIDE,
						 CAP_DAC_READ_SEARCH, CAP_FOWNER,
						 CAP_FSETID,	      CAP_SETFCAP,
						 CAP_SYS_CHROOT };

DEFINE_CLEANUP(release_capabilities, struct _cap_struct, cap_free)

static int keep(cap_t kept, const cap_value_t *capabilities, int count)
{
	return cap_set_flag(kept, CAP_PERMITTED, count, capabilities, CAP_SET) < 0
		       ? -1
		       : cap_set_flag(kept, CAP_EFFECTIVE, count, capabilities, CAP_SET);
}

enum { KEEP_ROOTS = 1, KEEP_EMULATORS = 2 };

static int drop_capabilities(int keeping, struct error *err)
{
	scoped(release_capabilities) cap_t kept = cap_init();

	if (!kept ||
	    ((keeping & KEEP_ROOTS) &&
	     keep(kept, root_capabilities, COUNT(root_capabilities)) < 0) ||
	    ((keeping & KEEP_EMULATORS) &&
	     (keep(kept, &(cap_value_t){ CAP_SYS_PTRACE }, 1) < 0 ||
	      cap_set_flag(kept, CAP_PERMITTED, 1, &(cap_value_t){ CAP_DAC_OVERRIDE }, CAP_SET) <
		      0)))
		return fail_errno(err, "choose capabilities");
	/* Drop the bounding set first, because that needs CAP_SETPCAP. */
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

static int load_filter(bool as_root, struct error *err)
{
	const struct sock_fprog *filter = as_root ? &seccomp_filter_root : &seccomp_filter_plain;

	/*
	 * Without SPEC_ALLOW, older kernels slow the job down with a speculation mitigation. Linux
	 * 4.15 lacks that flag, and an outer filter may refuse the seccomp call itself.
	 */
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, FILTER_FLAG_SPEC_ALLOW, filter) < 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) < 0)
		return fail_errno(err, "load the system call filter");
	return 0;
}

int privileges_drop(bool as_root, struct error *err)
{
	return drop_capabilities(as_root ? KEEP_ROOTS : 0, err) < 0 ? -1
								    : load_filter(as_root, err);
}

static int load_with_listener(const struct sock_fprog *filter)
{
	unsigned flags = FILTER_FLAG_SPEC_ALLOW | FILTER_FLAG_NEW_LISTENER;
	/* From Linux 5.19 on, no signal interrupts a call that the emulator has received. */
	long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				flags | FILTER_FLAG_WAIT_KILLABLE, filter);

	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
	return (int)listener;
}

int privileges_drop_with_listener(bool as_root, struct error *err)
{
	if (drop_capabilities(as_root ? KEEP_ROOTS : 0, err) < 0)
		return -1;

	int listener =
		load_with_listener(as_root ? &seccomp_filter_emulated : &seccomp_filter_overlay);

	return listener < 0 ? fail_errno(err, "load the system call filter") : listener;
}

int privileges_drop_for_emulator(bool as_root, struct error *err)
{
	return drop_capabilities((as_root ? KEEP_ROOTS : 0) | KEEP_EMULATORS, err);
}

bool privileges_override_modes(bool overrides)
{
	scoped(release_capabilities) cap_t own = cap_get_proc();
	cap_flag_value_t before = CAP_CLEAR;

	cap_get_flag(own, CAP_DAC_OVERRIDE, CAP_EFFECTIVE, &before);
	cap_set_flag(own, CAP_EFFECTIVE, 1, &(cap_value_t){ CAP_DAC_OVERRIDE },
		     overrides ? CAP_SET : CAP_CLEAR);
	cap_set_proc(own);
	return before == CAP_SET;
}

int privileges_try_listener(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	return load_with_listener(&(struct sock_fprog){ 1, &allow });
}

int privileges_pass_on(struct error *err)
{
	scoped(release_capabilities) cap_t all = cap_from_text("=eip");

	if (!all || cap_set_proc(all) < 0)
		return fail_errno(err, "make capabilities inheritable");
	/*
	 * We are not uid 0, so only ambient capabilities survive an exec. The kernel clears them
	 * when the permitted set is dropped.
	 */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_set_ambient(capability, CAP_SET) < 0)
			return fail_errno(err, "raise capability %d", capability);
	return 0;
}
