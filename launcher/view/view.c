#include "launcher/view/view.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

enum { LINKS_MAX = 40 };

void view_add(struct mounts *mounts, struct mount mount)
{
	list_each (present, mounts) {
		if (equal(present->target, mount.target)) {
			*present = mount;
			return;
		}
	}
	list_add(mounts, mount);
}

void view_remove(struct mounts *mounts, const char *target)
{
	size_t kept = 0;

	list_each (mount, mounts)
		if (!path_below(mount->target, target))
			mounts->items[kept++] = *mount;
	mounts->count = kept;
}

int view_add_host(struct mounts *mounts, struct mount mount, struct error *err)
{
	const char *real = path_real(mount.source);
	struct stat status;

	/* Only looking inside triggers an automount, and it must happen in the host's namespace. */
	if (!real || stat(real, &status) < 0 ||
	    (S_ISDIR(status.st_mode) && stat(format("%s/.", real), &status) < 0))
		return fail_errno(err, "%s", mount.source);
	mount.source = real;
	mount.is_file = !S_ISDIR(status.st_mode);
	view_add(mounts, mount);
	return 0;
}

void view_add_pack(struct plan *plan, struct pack pack, struct mount mount)
{
	list_add(&plan->packs, pack);
	view_add(&plan->mounts,
		 (struct mount){ MOUNT_PACK,
				 path_join(format("%zu", plan->packs.count), mount.source),
				 mount.target, mount.origin, .read_only = true });
}

const struct mount *view_holder(const struct mounts *mounts, const char *path)
{
	const struct mount *holder = NULL;

	list_each (mount, mounts)
		if (mount->kind != MOUNT_PLACEHOLDER && path_below(path, mount->target) &&
		    (!holder || strlen(mount->target) > strlen(holder->target)))
			holder = mount;
	return holder;
}

/* A link's source may be relative to its directory. */
static const char *through_source(const struct mount *holder, const char *path)
{
	return path_normal(path_normal(path_parent(holder->target), holder->source),
			   path_below(path, holder->target));
}

const char *view_on_host(const struct mounts *mounts, const char *path)
{
	for (int links = 0; links < LINKS_MAX; links++) {
		const struct mount *holder = view_holder(mounts, path);

		if (!holder || (holder->kind != MOUNT_BIND && holder->kind != MOUNT_LINK))
			break;
		path = through_source(holder, path);
		if (holder->kind == MOUNT_BIND)
			return path;
	}
	return NULL;
}

bool view_holds_mounts(const struct mounts *mounts, const char *path)
{
	list_each (mount, mounts)
		if (mount->kind != MOUNT_PLACEHOLDER && path_below(mount->target, path))
			return true;
	return false;
}

/* Returns path with the first symlink below the bind resolved, or NULL if it has no symlink. */
static const char *follow_first_link(const struct mount *bind, const char *path)
{
	const char *rest = path_below(path, bind->target);

	for (const char *end = rest; *end; end += *end == '/') {
		end = strchrnul(end, '/');

		const char *part = text_span(rest, (size_t)(end - rest));
		const char *link = path_link(AT_FDCWD, path_join(bind->source, part));

		if (link)
			return path_normal(path_parent(path_join(bind->target, part)),
					   format("%s%s", link, end));
	}
	return NULL;
}

const char *view_unseen(const struct mounts *mounts, const char *path)
{
	for (int links = 0; path && links < LINKS_MAX; links++) {
		const struct mount *holder = view_holder(mounts, path);

		if (!holder || holder->kind == MOUNT_SCRATCH || holder->kind == MOUNT_TMPFS)
			return path;
		if (holder->kind == MOUNT_LINK)
			path = through_source(holder, path);
		else
			path = holder->kind == MOUNT_BIND ? follow_first_link(holder, path) : NULL;
	}
	return NULL;
}

const char *view_bind_option(const char *source, const char *target)
{
	const char *spec = text_replace(source, ":", "\\:");

	return format("--bind %s", text_shell_word(target ? format("%s:%s", spec,
								   text_replace(target, ":", "\\:"))
							  : spec));
}

bool is_system_path(const char *path)
{
	const char *directory = format("%s/", path);

	return text_matches(directory,
			    "/bin/* /sbin/* /lib/* /lib32/* /lib64/* /etc/* /proc/* /sys/* /dev/* "
			    "/usr/bin/* /usr/sbin/* /usr/lib*/* /usr/include/* /usr/share/* "
			    "/usr/local/bin/* /usr/local/lib*/*") &&
	       !after(directory, "/dev/shm/");
}

bool would_hide_image(const char *directory)
{
	return is_system_path(directory) ||
	       text_matches(directory, "/ /usr /usr/local /opt /var /var/lib /run /datasets");
}

/* The names are flat, so that one exists only if its very path was mounted. */
const char *view_node_path_in_pod(const char *path)
{
	return format("/.berth-node/%016jx", (uintmax_t)text_hash(path_absolute(path), 0));
}

const char *view_workdir_target(const char *workdir)
{
	return would_hide_image(workdir) ? "/job" : workdir;
}
