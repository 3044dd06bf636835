#include "runtime/state/scratch.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/private.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/state/scratch_sweep.h"

enum { DIRECTORIES_LEFT_MAX = 24, BACKLOG_TOLERATED = 16 };

/* With less free space than this, mounting the overlay may fail. */
#define FULL_BYTES (256 * KIB)
#define LOW_SHARE 0.05

/* Returns 0 also if the file system has run out of inodes. */
static uint64_t free_bytes(int directory)
{
	struct statvfs disk;

	if (fstatvfs(directory, &disk) < 0 || !disk.f_blocks)
		return UINT64_MAX;
	return disk.f_files && !disk.f_favail ? 0 : disk.f_bavail * disk.f_frsize;
}

static int make_parts(const struct plan *plan, int directory)
{
	if (!plan->root.read_only && !plan->root.upper &&
	    (mkdirat(directory, SCRATCH_UPPER, 0755) < 0 ||
	     mkdirat(directory, SCRATCH_WORK, 0700) < 0))
		return -1;
	list_each (mount, &plan->mounts)
		if (mount->kind == MOUNT_SCRATCH && !equal(mount->source, SCRATCH_HOME) &&
		    mkdirat(directory, mount->source,
			    equal(mount->source, SCRATCH_TMP) ? 01777 : 0700) < 0)
			return -1;
	return scratch_sweep_note_keeping(directory, plan->keeping);
}

static int create_with_parts(const struct plan *plan, int parent, struct locked_dir *locked_dir)
{
	if (free_bytes(parent) < FULL_BYTES)
		return errno = ENOSPC, -1;

	mode_t users_umask = umask(0);
	bool made =
		locked_dir_create(parent, locked_dir) == 0 && make_parts(plan, locked_dir->fd) == 0;

	umask(users_umask);
	if (!made)
		locked_dir_remove(locked_dir);
	return made ? 0 : -1;
}

/* The sweep normally follows the start, but files of killed jobs may leave no room to start. */
static int create_or_sweep_first(const struct plan *plan, int parent, struct locked_dir *locked_dir)
{
	struct words names;

	if (create_with_parts(plan, parent, locked_dir) == 0)
		return 0;
	if (errno != ENOSPC && errno != EDQUOT)
		return -1;
	directory_names(parent, ".", &names);
	list_each (name, &names)
		scratch_sweep_one(parent, plan->scratch, *name, plan->identity.home);
	return create_with_parts(plan, parent, locked_dir);
}

int scratch_create(const struct plan *plan, int shared, struct scratch *scratch, struct error *err)
{
	const char *existing = shared < 0 ? NULL : path_link(AT_FDCWD, path_of_fd(shared));
	/* Another rank may have chosen another disk. */
	const char *place = existing ? path_parent(existing) : plan->scratch;
	int parent = private_directory_open(place, err);

	*scratch = SCRATCH_NONE;
	if (parent >= 0) {
		if ((existing ? locked_dir_join(parent, path_name(existing), &scratch->locked_dir)
			      : create_or_sweep_first(plan, parent, &scratch->locked_dir)) == 0) {
			scratch->path = path_join(place, scratch->locked_dir.name);
			scratch->home = plan->identity.home;
			scratch->first_free_bytes = scratch->least_free_bytes = free_bytes(parent);
			return 0;
		}
		error_set_errno(err, "make the job's scratch directory in %s", place);
	}
	return fail_advice(err, "set BERTH_SCRATCH to a directory on a local disk with room");
}

void scratch_leave_to_others(struct scratch *scratch)
{
	close_fd(&scratch->locked_dir.fd);
	close_fd(&scratch->dev);
}

void scratch_note_free_space(struct scratch *scratch)
{
	uint64_t now = free_bytes(scratch->locked_dir.fd);

	scratch->least_free_bytes = MIN(scratch->least_free_bytes, now);
}

static bool refuses_a_write(int directory)
{
	static const char block[4 * KIB];
	bool refused = file_write(directory, "probe", block, sizeof block, 0600) < 0 &&
		       (errno == ENOSPC || errno == EDQUOT);

	unlinkat(directory, "probe", 0);
	return refused;
}

enum scratch_room scratch_room(struct scratch *scratch, bool job_failed)
{
	if (free_bytes(scratch->locked_dir.fd) < FULL_BYTES ||
	    (job_failed && refuses_a_write(scratch->locked_dir.fd)))
		return SCRATCH_IS_FULL;
	return (double)scratch->least_free_bytes < LOW_SHARE * (double)scratch->first_free_bytes
		       ? SCRATCH_RAN_LOW
		       : SCRATCH_HAD_ROOM;
}

static void *sweep(void *argument)
{
	struct scratch *scratch = argument;
	struct words names;

	directory_names(scratch->locked_dir.parent, ".", &names);
	scratch->backlog = (unsigned)names.count;
	list_each (name, &names) {
		scratch_sweep_one(scratch->locked_dir.parent, path_parent(scratch->path), *name,
				  scratch->home);
		scratch->backlog--;
	}
	return NULL;
}

void scratch_start_sweep(struct scratch *scratch)
{
	scratch->sweeping = pthread_create(&scratch->sweeper, NULL, sweep, scratch) == 0;
#ifdef __SANITIZE_ADDRESS__
	/* Unlike glibc's malloc, ASan's can stay locked in a process that is forked beside a
	 * thread. */
	scratch_finish_sweep(scratch);
#endif
}

void scratch_finish_sweep(struct scratch *scratch)
{
	if (scratch->sweeping)
		pthread_join(scratch->sweeper, NULL);
	scratch->sweeping = false;
}

/* The sweeper stops when berth exits. Each job waits briefly, or short jobs would outrun it. */
static void wait_briefly_for_sweeper(struct scratch *scratch)
{
	double deadline = clock_now() + 0.02;

	while (scratch->backlog > BACKLOG_TOLERATED && clock_now() < deadline)
		clock_sleep(0.0002);
	if (scratch->sweeping)
		pthread_detach(scratch->sweeper);
	scratch->sweeping = false;
}

/* Also makes directories accessible, because rm -r fails on the overlay's directories of mode 0. */
/*
 * A volatile overlay leaves this file, below three directories of mode 0. Going straight to it is
 * quicker than a walk. Returns false if the kernel has left something else.
 */
static bool remove_overlay_marker(int scratch)
{
	return fchmodat(scratch, SCRATCH_WORK "/work", S_IRWXU, 0) == 0 &&
	       fchmodat(scratch, SCRATCH_WORK "/work/incompat", S_IRWXU, 0) == 0 &&
	       fchmodat(scratch, SCRATCH_WORK "/work/incompat/volatile", S_IRWXU, 0) == 0 &&
	       unlinkat(scratch, SCRATCH_WORK "/work/incompat/volatile/dirty", 0) == 0;
}

static int remove_file(const struct visit *visit, void *context)
{
	unsigned *directories = context;

	if (!S_ISDIR(visit->status.st_mode))
		return unlinkat(visit->directory, visit->name, 0);
	if (equal(visit->path, "/" SCRATCH_WORK) && remove_overlay_marker(visit->directory))
		return WALK_SKIP;
	if (++*directories > DIRECTORIES_LEFT_MAX)
		return -1;
	if ((visit->status.st_mode & S_IRWXU) != S_IRWXU)
		return fchmodat(visit->directory, visit->name, S_IRWXU, 0);
	return WALK_ON;
}

void scratch_release(struct scratch *scratch)
{
	unsigned directories = 0;

	close_fd(&scratch->dev);
	if (scratch->locked_dir.fd >= 0 &&
	    tree_walk(scratch->locked_dir.fd, ".", remove_file, &directories) < 0)
		locked_dir_remove(&scratch->locked_dir);
	wait_briefly_for_sweeper(scratch);
	close_fd(&scratch->locked_dir.fd);
}

const char *scratch_preserve(struct scratch *scratch)
{
	const char *name =
		scratch_sweep_postpone(scratch->locked_dir.parent, scratch->locked_dir.name);

	close_fd(&scratch->locked_dir.fd);
	return path_join(path_parent(scratch->path), name);
}
