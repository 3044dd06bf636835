#include "launcher/planning/system_mounts.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "launcher/view/view.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"

#define APT_SETTING "APT::Sandbox::User \"root\";\n"

static const struct {
	enum mount_kind kind;
	const char *target, *link;
} standard[] = {
	{ MOUNT_BIND, "/proc", NULL },
	{ MOUNT_BIND, "/sys", NULL },
	{ MOUNT_TMPFS, "/dev", NULL },
	{ MOUNT_DEVICE, "/dev/null", NULL },
	{ MOUNT_DEVICE, "/dev/zero", NULL },
	{ MOUNT_DEVICE, "/dev/full", NULL },
	{ MOUNT_DEVICE, "/dev/random", NULL },
	{ MOUNT_DEVICE, "/dev/urandom", NULL },
	{ MOUNT_DEVICE, "/dev/tty", NULL },
	{ MOUNT_PTS, "/dev/pts", NULL },
	{ MOUNT_BIND, "/dev/shm", NULL },
	{ MOUNT_LINK, "/dev/ptmx", "pts/ptmx" },
	{ MOUNT_LINK, "/dev/fd", "/proc/self/fd" },
	{ MOUNT_LINK, "/dev/stdin", "/proc/self/fd/0" },
	{ MOUNT_LINK, "/dev/stdout", "/proc/self/fd/1" },
	{ MOUNT_LINK, "/dev/stderr", "/proc/self/fd/2" },
	{ MOUNT_COPY, "/etc/hosts", NULL },
	{ MOUNT_COPY, "/etc/resolv.conf", NULL },
	{ MOUNT_COPY, "/etc/localtime", NULL },
};

/* The job has a new devpts, so without /dev/console its terminal would have no name. */
static void plan_console(struct plan *plan)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		const char *name = ttyname(fd);
		struct mount console = { MOUNT_DEVICE, name, "/dev/console",
					 .origin = origin_of(ORIGIN_FEATURE, "the terminal") };
		struct error ignored;

		if (name && view_add_host(&plan->mounts, console, &ignored) == 0)
			return;
	}
}

void plan_system_mounts(bool with_terminal, struct plan *plan)
{
	array_each (row, standard) {
		bool from_host = row->kind == MOUNT_BIND || row->kind == MOUNT_DEVICE ||
				 row->kind == MOUNT_COPY;

		if (!from_host || file_exists(AT_FDCWD, row->target))
			view_add(&plan->mounts,
				 (struct mount){ row->kind, from_host ? row->target : row->link,
						 row->target, origin_of(ORIGIN_BERTH),
						 .is_file = row->kind == MOUNT_DEVICE });
	}
	/* apt checks that it has become its sandbox user, which fails without the emulator. */
	if (plan->identity.as_root)
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_FILE, APT_SETTING, "/etc/apt/apt.conf.d/99-berth",
					 origin_of(ORIGIN_OPTION, "--root"),
					 .size = strlen(APT_SETTING), .needs_parent = true });
	if (plan->namespaces & CLONE_NEWPID)
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_PROC, .target = "/proc",
					 .origin = origin_of(ORIGIN_OPTION, "--unshare pid") });
	if (plan->namespaces & CLONE_NEWIPC)
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_TMPFS, .target = "/dev/shm",
					 .origin = origin_of(ORIGIN_OPTION, "--unshare ipc") });
	/* mpirun gives each rank its own terminal, but the ranks share one /dev. */
	if (with_terminal && !plan->step.name)
		plan_console(plan);
}

void plan_mpi_directories(const struct words *directories, struct mounts *mounts)
{
	struct error ignored;

	list_each (directory, directories) {
		const char *path = path_normal("/", *directory);

		/* Some launchers name /tmp itself, which is skipped because the job has its own. */
		if (view_unseen(mounts, path) && !would_hide_image(path) &&
		    !view_holds_mounts(mounts, path))
			view_add_host(
				mounts,
				(struct mount){ MOUNT_BIND, path, path,
						origin_of(ORIGIN_ALLOCATION, "the MPI launcher"),
						.writable_parents = true },
				&ignored);
	}
}

void plan_placeholders(struct mounts *mounts)
{
	auto_closedir DIR *top = directory_open(AT_FDCWD, "/");

	for (const struct dirent *entry; top && (entry = directory_next(top));) {
		const char *path = path_join("/", entry->d_name);

		/* A link is not followed: it may lead to a file server that is down. */
		if ((entry->d_type == DT_DIR || entry->d_type == DT_LNK) && *entry->d_name != '.' &&
		    !would_hide_image(path) && !view_holder(mounts, path))
			list_add(mounts, { MOUNT_PLACEHOLDER, .target = path,
					   .origin = origin_of(ORIGIN_HOST, "the host has it"),
					   .unless_in_image = true });
	}
}
