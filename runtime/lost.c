#include "runtime/lost.h"

#include <limits.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

/* Beyond this in all, caches are worth a word too: they were probably downloaded. */
#define SMALL_CACHES_MAX (64 * MIB)

static const char caches[] = "*/.cache/* */__pycache__/* */.nv/* */.triton/* */.ipython/* "
			     "*/.config/matplotlib/* */.config/miopen/* */.fontconfig/* "
			     "/var/cache/* /run/* /.viminfo /.lesshst /.*_history /.wget-hsts "
			     "/.local/share/jupyter/* /.jupyter/migrated";

struct search {
	const struct plan *plan;
	double since;
	const char *prefix; /* where the job saw the directory being walked */
	bool in_caches;	    /* which of the two kinds this pass is after */
	uint64_t cache_bytes;
	int keep;
	struct lost_files *lost;
	struct error *err;
	bool failed;
};

/* Follows no link: an earlier job may have left one there. */
static int open_parent_below(int top, const char *path)
{
	auto_free char *copy = strdup(path + 1);
	int directory = fcntl(top, F_DUPFD_CLOEXEC, 0);

	for (char *rest = copy; rest && strchr(rest, '/') && directory >= 0;) {
		const char *name = strsep(&rest, "/");
		auto_close int parent = directory;

		directory = mkdirat(parent, name, 0777) < 0 && errno != EEXIST
				    ? -1
				    : openat(parent, name, O_LIST | O_NOFOLLOW);
	}
	return directory;
}

static int keep_file(int keep, const struct visit *visit, const char *path)
{
	auto_close int parent = open_parent_below(keep, path);

	if (parent < 0 || (unlinkat(parent, visit->name, 0) < 0 && errno != ENOENT))
		return -1;
	if (S_ISLNK(visit->status.st_mode)) {
		const char *target = path_link(visit->directory, visit->name);

		return target ? symlinkat(target, parent, visit->name) : -1;
	}
	if (fchmodat(visit->directory, visit->name, visit->status.st_mode | S_IRUSR, 0) < 0)
		return -1;

	auto_close int from = openat(visit->directory, visit->name, O_RDONLY | O_CLOEXEC);

	return from < 0 ? -1 : file_copy(from, parent, visit->name);
}

static bool is_berths_own(const struct plan *plan, const char *path)
{
	list_each (mount, &plan->mounts)
		if (mount->kind != MOUNT_COPY && mount->kind != MOUNT_FILE &&
		    equal(mount->target, path))
			return true;
	return false;
}

static int note_file(const struct visit *visit, void *context)
{
	struct search *search = context;
	mode_t mode = visit->status.st_mode;
	uint64_t size = (uint64_t)visit->status.st_size;
	char path[2 * PATH_MAX];

	if (S_ISDIR(mode) && (mode & S_IRWXU) != S_IRWXU)
		return fchmodat(visit->directory, visit->name, S_IRWXU, 0);
	snprintf(path, sizeof path, "%s%s", search->prefix, visit->path);
	/* What is neither is a whiteout, a socket or a FIFO. */
	if ((!S_ISREG(mode) && !S_ISLNK(mode)) || is_berths_own(search->plan, path) ||
	    clock_seconds(visit->status.st_ctim) <= search->since)
		return WALK_ON;

	bool is_cache = text_matches(visit->path, caches);

	search->cache_bytes += is_cache ? size : 0;
	if (is_cache != search->in_caches)
		return WALK_ON;
	if (search->lost->count++ < LOST_PATHS_MAX)
		list_add(&search->lost->paths, text_copy(path));
	search->lost->bytes += size;
	if (search->keep >= 0 && !search->failed && keep_file(search->keep, visit, path) < 0) {
		error_set_errno(search->err, "copy %s", path);
		search->failed = true;
	}
	return WALK_ON;
}

static void search_part(struct search *search, int scratch, const char *part, const char *prefix)
{
	search->prefix = prefix;
	if (fchmodat(scratch, part, S_IRWXU, 0) == 0 &&
	    tree_walk(scratch, part, note_file, search) < 0 && !search->failed) {
		error_set_errno(search->err, "list the files that the job wrote");
		search->failed = true;
	}
}

static void search_scratch(struct search *search, int scratch)
{
	search_part(search, scratch, SCRATCH_UPPER, "");
	search_part(search, scratch, SCRATCH_HOME, search->plan->identity.home);
}

static double when_hooks_were_done(const struct scratch *scratch)
{
	struct stat status;

	return fstatat(scratch->claim.fd, SCRATCH_HOOKS_DONE, &status, 0) == 0
		       ? clock_seconds(status.st_ctim)
		       : 0;
}

int lost_files_collect(const struct plan *plan, const struct scratch *scratch, const char *keep,
		       struct lost_files *lost, struct error *err)
{
	auto_close int destination = keep ? open(keep, O_LIST) : -1;
	struct search search = { .plan = plan,
				 .since = when_hooks_were_done(scratch),
				 .keep = destination,
				 .lost = lost,
				 .err = err };

	*lost = (struct lost_files){ 0 };
	if (keep && destination < 0) {
		error_set_errno(err, "open it");
		search.failed = true;
	}
	search_scratch(&search, scratch->claim.fd);
	if (search.cache_bytes > SMALL_CACHES_MAX) {
		search.in_caches = true;
		search_scratch(&search, scratch->claim.fd);
	}
	words_sort(&lost->paths);
	return keep && search.failed && lost->count ? fail_within(err, "--keep %s", keep) : 0;
}
