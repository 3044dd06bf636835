#include "launcher/storage/servers.h"

#include <fcntl.h>

#include "launcher/storage/liveness.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define SERVED_TYPES                                                                               \
	"nfs* lustre gpfs beegfs ceph cifs smb* 9p panfs wekafs afs pvfs2 dvs virtiofs fuse "      \
	"fuse.* autofs"

enum { LINKS_MAX = 40 };

/*
 * Loading libmount costs a tenth of a start, so the table is not read for a path that never leaves
 * the root file system. This lookup uses only the kernel's cache and enters no mount, so it cannot
 * hang. It needs Linux 5.12; any failure but ENOENT leaves the question to the table.
 */
static bool stays_on_root_mount(const char *path)
{
	struct how_to_open how = { .flags = O_PATH | O_CLOEXEC,
				   .resolve = OPEN_ON_ONE_MOUNT | OPEN_FROM_CACHE };
	const char *absolute = path_absolute(path);
	auto_close int fd =
		absolute ? (int)syscall(CALL_OPENAT2, AT_FDCWD, absolute, &how, sizeof how) : -1;

	return absolute && (fd >= 0 || errno == ENOENT);
}

static const struct mounted *mount_at(struct servers *servers, const char *point)
{
	const struct mounted *topmost = NULL;

	if (!servers->is_read)
		mount_table_read("/", SERVED_TYPES, &servers->mounts);
	servers->is_read = true;
	list_each (mount, &servers->mounts)
		if (equal(mount->point, point))
			topmost = mount;
	return topmost;
}

/* Returns the mount that accessing this exact path would wait for, or else its automounter. */
static const struct mounted *mount_entered(struct servers *servers, const char *path)
{
	const struct mounted *own = mount_at(servers, path);
	const struct mounted *above = own ? NULL : mount_at(servers, path_parent(path));

	return above && equal(above->type, "autofs") ? above : own;
}

static bool is_known(const struct servers *servers, const char *point)
{
	return words_contain(&servers->alive, point) || words_contain(&servers->dead, point);
}

static void probe(struct servers *servers, const struct words *points)
{
	struct words dead = liveness_find_dead(points);

	list_each (point, points)
		words_add(words_contain(&dead, *point) ? &servers->dead : &servers->alive, *point);
}

void servers_probe(struct servers *servers, const struct words *paths)
{
	struct words points = { 0 };

	list_each (path, paths)
		for (const char *part = stays_on_root_mount(*path) ? NULL : path_absolute(*path);
		     part && !equal(part, "/"); part = path_parent(part))
			if (mount_entered(servers, part) && !is_known(servers, part) &&
			    !words_contain(&points, part))
				list_add(&points, part);
	probe(servers, &points);
}

/* Links are followed by hand, a step at a time, so that no step enters a dead mount. */
const char *servers_outage(struct servers *servers, const char *path)
{
	const char *here = "/", *rest = path_absolute(path);

	if (stays_on_root_mount(path))
		return NULL;
	for (int links = 0; rest && *rest && links < LINKS_MAX;) {
		const char *name = text_before(rest += strspn(rest, "/"), "/");
		const char *next = path_normal(here, name);
		const struct mounted *mount = mount_entered(servers, next);

		rest += strlen(name);
		if (mount && !is_known(servers, next)) {
			const struct words point = words_of(next);

			probe(servers, &point);
		}
		if (words_contain(&servers->dead, next))
			return format("the file server of %s (%s, from %s) has not answered within "
				      "%d seconds",
				      next, mount->type, mount->source, LIVENESS_SECONDS);

		const char *link = servers->mounts.count ? path_link(AT_FDCWD, next) : NULL;

		here = !link ? next : *link == '/' ? "/" : here;
		rest = link ? format("%s%s", link, rest) : rest;
		links += link != NULL;
	}
	return NULL;
}

const char *servers_first_outage(const struct words *paths)
{
	struct servers servers = { 0 };
	const char *outage = NULL;

	servers_probe(&servers, paths);
	list_each (path, paths)
		outage = outage ? outage : servers_outage(&servers, *path);
	return outage;
}
