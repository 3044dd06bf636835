/* Chooses the file system for the job's scratch. */
#include "launcher/planning/planner.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

enum fitness { UNFIT, HOLDS_NO_OVERLAY, IN_MEMORY, LOCAL_DISK };

static enum fitness fitness_of(const char *path)
{
	static const uint32_t no_upper_layer[] = {
		NFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, V9FS_MAGIC, 0x65735546, /* FUSE */
		0x0bd00bd0,							/* Lustre */
		0x47504653,							/* GPFS */
		0x19830326,							/* BeeGFS */
		0x00c36400,							/* Ceph */
		0xff534d42,							/* CIFS */
		0xfe534d42,							/* SMB2 */
	};
	struct statfs disk;

	if (!path || *path != '/' || statfs(path, &disk) < 0 || access(path, W_OK | X_OK) < 0)
		return UNFIT;
	array_each (magic, no_upper_layer)
		if ((uint32_t)disk.f_type == *magic)
			return HOLDS_NO_OVERLAY;
	return disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC ? IN_MEMORY : LOCAL_DISK;
}

int plan_scratch(struct planner *planner, struct error *err)
{
	const char *cache = planner->config.cache, *best = planner->config.scratch;
	const char *candidates[] = { planner->allocation.temporary, cache, "/tmp", "/dev/shm" };
	enum fitness best_fitness = best ? LOCAL_DISK : UNFIT;

	array_each (candidate, candidates) {
		enum fitness fitness = best_fitness == LOCAL_DISK ? UNFIT : fitness_of(*candidate);

		if (fitness > best_fitness) {
			best = *candidate;
			best_fitness = fitness;
		}
	}
	if (!best)
		return fail(err,
			    "no directory for the job's scratch is writable; set BERTH_SCRATCH");
	if (best_fitness == IN_MEMORY)
		say_detail("no local disk was found, so the job's /tmp and root take memory, in %s",
			   best);
	planner->plan.scratch =
		path_join(best, format("berth-scratch-%u", planner->plan.identity.uid));
	return 0;
}
