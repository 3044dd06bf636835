#include "launcher/doctor/kernel.h"

#include <errno.h>

#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/job/feature_probe.h"
#include "runtime/limits/delegation.h"

static const struct {
	const char *subject, *works, *without, *fix;
	enum grade grade;
} features[FEATURE_COUNT] = {
	[FEATURE_NAMESPACES] = { "user namespaces", "one was made, and mounted in",
				 "no job can start", NULL, GRADE_BROKEN },
	[FEATURE_OVERLAY] = { "overlay", "one was mounted and changed",
			      "a job's root is read-only or, where one does mount, the image's "
			      "directories cannot be removed; /tmp, the home and binds are as ever",
			      "put scratch on a local ext4 or XFS disk with BERTH_SCRATCH; as "
			      "root, modprobe overlay; it takes Linux 5.11, Ubuntu's or RHEL 8.5's",
			      GRADE_LIMITED },
	[FEATURE_FUSE] = { "FUSE", "it was mounted",
			   "SIFs, and packed datasets that --dataset names, are unpacked into the "
			   "cache; other packed ones are missing",
			   "as root: modprobe fuse && chmod 666 /dev/fuse; it takes Linux 4.18, "
			   "and in a pod a device plugin for /dev/fuse",
			   GRADE_LIMITED },
	[FEATURE_EMULATION] = { "root emulation", "its process was started",
				"under --root and in builds, changes of user and owner have no "
				"effect, so "
				"packages such as PostgreSQL install incompletely",
				"it takes Linux 5.9, kernel.yama.ptrace_scope below 3, an "
				"unlimited ulimit -Hx, and no "
				"outer container that uses seccomp user notification",
				GRADE_LIMITED },
	[FEATURE_PROC] = { "PID namespaces", "one was made, with its own /proc",
			   "--unshare pid is left out, and says so",
			   "unmask /proc: in a pod, set securityContext.procMount to Unmasked",
			   GRADE_LIMITED },
	[FEATURE_FILTER] = { "seccomp", "the filter was loaded", "no job can start",
			     "boot a kernel that has CONFIG_SECCOMP_FILTER", GRADE_BROKEN },
};

static struct finding examine_cgroups(const struct config *config)
{
	struct finding finding = { "cgroups", GRADE_OK,
				   .without = "berth's watchdog enforces --memory by sampling, so "
					      "a job can overshoot between samples" };
	struct cgroup memory, cpu;

	cgroup_find(&memory, &cpu);

	double limit = cgroup_memory_bytes(&memory);
	int version = memory.is_v2 ? 2 : 1;

	if (limit > 0) {
		finding.detail = format("v%d; the kernel holds this process to %s", version,
					human_size((uint64_t)limit).text);
	} else if (!config->make_cgroups) {
		finding.detail = "make_cgroups is false, so the watchdog enforces --memory";
	} else if (!delegation_is_offered(&memory)) {
		finding.grade = GRADE_LIMITED;
		finding.detail = memory.path ? format("v%d, and none is delegated to you beside %s",
						      version, memory.path)
					     : "none is mounted";
		finding.fix = memory.is_v2 ? "start berth with systemd-run --user --scope; in a "
					     "scheduler's job, its own cgroup does this"
					   : "boot with systemd.unified_cgroup_hierarchy=1; in a "
					     "scheduler's job, its own cgroup does this";
	} else if (delegation_enter(memory.path, GIB)) {
		finding.detail = "v2; one was made with a memory limit";
		delegation_leave(memory.path);
	} else {
		finding.grade = GRADE_LIMITED;
		finding.detail = format("make one beside %s: %s", memory.path, strerror(errno));
		finding.fix = "as root, give user@.service Delegate=memory";
	}
	if (config->make_cgroups && delegation_is_offered(&memory))
		delegation_sweep(memory.path);
	return finding;
}

void examine_kernel(const struct context *context, const char *scratch, struct findings *findings)
{
	const struct plan plan = { .identity = context->user.identity, .scratch = scratch };
	struct feature_probe feature_probe = { 0 };

	struct error err;

	if (feature_probe_run(&plan, &feature_probe, &err) < 0)
		feature_probe.why_not[FEATURE_NAMESPACES] = err;
	for (enum feature feature = 0;
	     feature < FEATURE_COUNT && (!feature || feature_probe.works[0]); feature++) {
		__auto_type row = &features[feature];
		struct finding finding = finding_from_error(
			row->subject, row->grade, &feature_probe.why_not[feature], row->without);

		finding.fix = row->fix ? row->fix : finding.fix;
		list_add(findings, feature_probe.works[feature]
					   ? (struct finding){ row->subject, GRADE_OK, row->works,
							       row->without, NULL }
					   : finding);
	}
	list_add(findings, examine_cgroups(&context->config));
}
