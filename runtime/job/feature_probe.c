#include "runtime/job/feature_probe.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/emulation/emulator.h"
#include "runtime/host/privileges.h"
#include "runtime/host/userns_diagnosis.h"
#include "runtime/namespaces/namespaces.h"
#include "runtime/root/image_server.h"
#include "runtime/root/layers.h"
#include "runtime/state/scratch.h"

/* Any directory will do, because the namespace ends at once. */
#define STAGE "/sys"

static int try_namespaces(const struct plan *plan, struct error *err)
{
	const struct namespaces none = NAMESPACES_NONE;

	if (namespaces_enter(plan, &none, err) < 0)
		return -1;
	return mount("tmpfs", STAGE, "tmpfs", 0, NULL) < 0 ? userns_diagnose(err) : 0;
}

/*
 * An overlay mounts even if its upper layer cannot record a replaced directory, so test that too.
 */
static int try_overlay(const struct plan *plan, struct error *err)
{
	if (make_directories(AT_FDCWD, STAGE "/image/old/inner", 0755) < 0 ||
	    mkdir(STAGE "/skeleton", 0755) < 0 || mkdir(STAGE "/root", 0755) < 0 ||
	    layers_mount(plan, STAGE "/skeleton:" STAGE "/image", STAGE "/root") < 0)
		return fail_errno(err, "mount one with its upper layer in %s", plan->scratch);
	if (rmdir(STAGE "/root/old/inner") < 0 || rmdir(STAGE "/root/old") < 0 ||
	    mkdir(STAGE "/root/old", 0755) < 0)
		return fail_errno(err, "replace a directory in one, with its upper layer in %s",
				  plan->scratch);
	return 0;
}

static int try_fuse(const struct plan *plan, struct error *err)
{
	auto_close int fuse = -1;

	if (access("/dev/fuse", R_OK | W_OK) < 0)
		return fail_errno(err, "open /dev/fuse");
	if (mkdir(STAGE "/fuse", 0755) < 0 ||
	    (fuse = image_server_attach(&plan->identity, STAGE "/fuse")) < 0)
		return fail_errno(err, "mount it in a user namespace");
	return 0;
}

static int try_emulation(const struct plan *plan, struct error *err)
{
	(void)plan;
	return emulator_try(err);
}

static int try_proc(const struct plan *plan, struct error *err)
{
	pid_t child = unshare(CLONE_NEWPID) < 0 ? -1 : fork();
	int status = 0;

	(void)plan;
	if (child == 0)
		_exit(mount("proc", STAGE, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0
			      ? errno
			      : 0);
	if (child < 0 || waitpid(child, &status, 0) < 0 || (errno = WEXITSTATUS(status)))
		return fail_errno(err, "mount a new /proc");
	return 0;
}

static int try_filter(const struct plan *plan, struct error *err)
{
	return privileges_drop(plan->identity.as_root, err);
}

static _Noreturn void try_each(const struct plan *plan, const struct scratch *scratch,
			       struct feature_probe *feature_probe)
{
	static int (*const steps[FEATURE_COUNT])(const struct plan *, struct error *) = {
		try_namespaces, try_overlay, try_fuse, try_emulation, try_proc, try_filter
	};

	/* Without a scratch directory, only the overlay test fails. */
	if (chdir(scratch->path ? scratch->path : "/proc") < 0)
		_exit(STATUS_FAILED);
	for (enum feature feature = 0;
	     feature < FEATURE_COUNT && (!feature || feature_probe->works[0]); feature++)
		feature_probe->works[feature] =
			steps[feature](plan, &feature_probe->why_not[feature]) == 0;
	_exit(0);
}

int feature_probe_run(const struct plan *plan, struct feature_probe *feature_probe,
		      struct error *err)
{
	const struct namespaces none = NAMESPACES_NONE;
	struct feature_probe *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct scratch scratch = { .locked_dir.fd = -1 };

	if (shared == MAP_FAILED)
		return fail_errno(err, "prepare to try this node");
	if (plan->scratch)
		scratch_create(plan, -1, &scratch, err);

	pid_t child = namespaces_fork(plan, &none, &shared->why_not[FEATURE_NAMESPACES]);

	if (child == 0)
		try_each(plan, &scratch, shared);
	if (child > 0)
		waitpid(child, NULL, 0);
	locked_dir_remove(&scratch.locked_dir);
	*feature_probe = *shared;
	return munmap(shared, sizeof *shared);
}
