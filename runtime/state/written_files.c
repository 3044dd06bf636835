#include "runtime/state/written_files.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/state/scratch_layout.h"

/* Outside the top of a home, as in ~/runs/.cache, such a directory is part of the results. */
static const char home_caches[] =
	"*/__pycache__/* /.cache/* /.nv/* /.triton/* /.ipython/* /.config/matplotlib/* "
	"/.config/miopen/* /.fontconfig/* /.local/share/jupyter/* /.jupyter/migrated "
	"/.viminfo /.lesshst /.*_history /.Rhistory /.wget-hsts";

static const char root_caches[] = "/var/cache/* /run/*";
static const char root_settings[] = "/root/.*/* /home/*/.*/*";
static const char system_directories[] =
	"/usr/* /opt/* /etc/* /var/* /bin/* /sbin/* /lib/* /lib32/* /lib64/* /libx32/* /boot/* "
	"/dev/* /nix/* /gnu/* /.singularity.d/* /conda/* /miniconda/* /miniconda3/* /anaconda3/* "
	"/miniforge3/* /venv/* */lib/python*/site-packages/*";

/* This uses mtime, which cp -p preserves. ctime is too coarse to show a change just after start. */
struct version {
	uint64_t inode, size, seconds, nanoseconds;
};

struct versions LIST_OF(struct version);

struct walk {
	struct versions at_start; /* sorted */
	const char *prefix;	  /* the path inside the job of the directory being walked */
	const struct written_places *places;
	bool is_home;
	dev_t device;
	double since;
	int (*visitor)(const struct written_file *, void *);
	void *context;
};

static struct version version_of(const struct stat *status)
{
	return (struct version){ status->st_ino, (uint64_t)status->st_size,
				 (uint64_t)status->st_mtim.tv_sec,
				 (uint64_t)status->st_mtim.tv_nsec };
}

static int compare_versions(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct version));
}

static int note_version(const struct visit *visit, void *versions)
{
	const struct version version = version_of(&visit->status);

	if (!S_ISDIR(visit->status.st_mode))
		list_add((struct versions *)versions, version);
	return WALK_ON;
}

int written_files_note_home(int scratch)
{
	struct versions versions = { 0 };

	if (tree_walk(scratch, SCRATCH_HOME, note_version, &versions) < 0)
		return -1;
	if (!versions.count)
		return 0;
	qsort(versions.items, versions.count, sizeof *versions.items, compare_versions);
	return file_write(scratch, SCRATCH_HOME_AT_START, versions.items,
			  versions.count * sizeof *versions.items, 0600);
}

static bool is_as_at_start(const struct walk *walk, const struct stat *status)
{
	const struct version version = version_of(status);

	return walk->is_home && walk->at_start.count &&
	       bsearch(&version, walk->at_start.items, walk->at_start.count, sizeof version,
		       compare_versions);
}

static enum written_kind kind_in_home(const char *path)
{
	if (text_matches(path, home_caches))
		return WRITTEN_CACHE;
	return text_matches(path, "/.*/*") ? WRITTEN_SETTING : WRITTEN_RESULT;
}

static enum written_kind kind_in_root(const char *path)
{
	/* Some programs use /, /root or their installation directory as a home. */
	const char *in_home =
		text_matches(path, root_settings) || text_matches(path, system_directories)
			? strstr(path, "/.")
			: NULL;

	if (text_matches(path, home_caches) || text_matches(path, root_caches) ||
	    (in_home && text_matches(in_home, home_caches)))
		return WRITTEN_CACHE;
	if (text_matches(path, root_settings))
		return WRITTEN_SETTING;
	return text_matches(path, system_directories) ? WRITTEN_SYSTEM : WRITTEN_RESULT;
}

static enum written_kind kind_of(const struct written_places *places, const char *path)
{
	const char *in_home = path_below(path, places->home);
	enum written_kind kind =
		in_home && *in_home ? kind_in_home(in_home - 1) : kind_in_root(path);

	return kind == WRITTEN_SYSTEM && places->start && path_below(path, places->start)
		       ? WRITTEN_RESULT
		       : kind;
}

static int visit_entry(const struct visit *visit, void *context)
{
	const struct walk *walk = context;
	mode_t mode = visit->status.st_mode;
	char path[2 * PATH_MAX];

	/* Mounts inside /dev may still be attached, and their files are not the job's. */
	if (visit->status.st_dev != walk->device && equal(walk->prefix, "/dev"))
		return WALK_SKIP;
	if (S_ISDIR(mode) && (mode & S_IRWXU) != S_IRWXU)
		return fchmodat(visit->directory, visit->name, S_IRWXU, 0);
	/* Any other type of file is a whiteout, a socket or a FIFO. */
	if ((!S_ISREG(mode) && !S_ISLNK(mode)) ||
	    clock_seconds(visit->status.st_ctim) <= walk->since ||
	    is_as_at_start(walk, &visit->status))
		return WALK_ON;
	snprintf(path, sizeof path, "%s%s", walk->prefix, visit->path);

	const struct written_file file = { visit, path, kind_of(walk->places, path) };

	return walk->visitor(&file, walk->context) < 0 ? -1 : WALK_ON;
}

static int walk_part(struct walk *walk, int directory, const char *part, const char *prefix)
{
	struct stat status;

	if (fstatat(directory, part, &status, 0) < 0)
		return errno == ENOENT ? 0 : -1;
	if ((status.st_mode & S_IRWXU) != S_IRWXU && fchmodat(directory, part, S_IRWXU, 0) < 0)
		return -1;
	walk->prefix = prefix;
	walk->is_home = equal(part, SCRATCH_HOME);
	walk->device = status.st_dev;
	return tree_walk(directory, part, visit_entry, walk);
}

static bool holds_data(int mount)
{
	struct statfs usage;

	return mount >= 0 && fstatfs(mount, &usage) == 0 && usage.f_bfree < usage.f_blocks;
}

int written_files_walk(const struct written_places *places,
		       int (*visitor)(const struct written_file *, void *), void *context)
{
	struct walk walk = { .places = places, .visitor = visitor, .context = context };
	struct bytes noted = { 0 };
	struct stat ready;

	if (file_read(places->scratch, SCRATCH_HOME_AT_START, GIB, &noted) < 0 && errno != ENOENT)
		return -1;
	walk.at_start.items = (struct version *)(void *)noted.data;
	walk.at_start.count = noted.size / sizeof(struct version);
	if (fstatat(places->scratch, SCRATCH_ROOT_READY, &ready, 0) == 0)
		walk.since = clock_seconds(ready.st_ctim);
	if (walk_part(&walk, places->scratch, SCRATCH_UPPER, "") < 0 ||
	    walk_part(&walk, places->scratch, SCRATCH_HOME, places->home) < 0)
		return -1;
	if (places->start && after(places->start, "/" SCRATCH_TMP "/") &&
	    walk_part(&walk, places->scratch, places->start + 1, places->start) < 0)
		return -1;
	return holds_data(places->dev) ? walk_part(&walk, places->dev, ".", "/dev") : 0;
}
