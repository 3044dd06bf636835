#include "launcher/planning/overlays.h"

#include "images/index/record.h"
#include "launcher/image/image.h"
#include "launcher/storage/fitness.h"
#include "launcher/view/view.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"

enum { EXT_MAGIC_OFFSET = 1080, LAUNCH_LINE_LENGTH = 31, OVERLAYS_MAX = 100 };

struct overlay_planning {
	const struct config *config;
	bool use_fuse, dry_run;
	struct plan *plan;
};

static bool has_magic(int fd, const char *magic, uint64_t offset)
{
	char found[8] = "";

	return read_all_at(fd, found, strlen(magic), offset) == 0 && equal(found, magic);
}

int check_squashfs(const char *path, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "open it");
	if (has_magic(fd, "hsqs", 0))
		return 0;
	if (has_magic(fd, "\x53\xef", EXT_MAGIC_OFFSET) ||
	    has_magic(fd, "\x53\xef", EXT_MAGIC_OFFSET + LAUNCH_LINE_LENGTH))
		return fail(err,
			    "it is an ext3 file system, which only root or a FUSE driver for it "
			    "can mount; copy its files out with mkdir DIR && debugfs -R 'rdump / "
			    "DIR' %s, and use DIR, or a squashfs of it",
			    text_shell_word(path));
	return fail(err,
		    "it is neither a directory nor a squashfs; make one with mksquashfs DIR FILE");
}

static int plan_squashfs(const struct overlay_planning *self, const char *path, struct error *err)
{
	struct plan *plan = self->plan;
	struct image_record record;

	if (check_squashfs(path, err) < 0)
		return -1;
	if (!self->use_fuse)
		return fail(err, "there is no FUSE here to mount it with; unpack it with "
				 "unsquashfs, and give the directory with :ro");
	if (image_describe(path, self->config, &record, err) < 0)
		return -1;
	self->plan->root.adds_scripts |=
		record.env.count || record.env_needs_shell || record.entrypoint.count;
	list_add(&plan->packs, { .path = path });
	list_add(&plan->root.overlays, { path, plan->packs.count });
	return 0;
}

/* An empty directory gets upper and work in it, as in Apptainer. A directory that has files but no
 * upper is itself the upper layer. */
static int plan_writable(const struct overlay_planning *self, const char *path, struct error *err)
{
	struct plan *plan = self->plan;
	struct words names;

	if (plan->root.upper || plan->root.read_only)
		return fail(err, "%s; add :ro",
			    plan->root.upper ? "only one overlay can be written to"
					     : "the root is read-only");
	if (directory_names(AT_FDCWD, path, &names) < 0 || access(path, W_OK) < 0)
		return error_set_errno(err, "write to it"), fail_advice(err, "add :ro");
	if (storage_fitness(path) == HOLDS_NO_OVERLAY)
		return fail(err, "the kernel cannot write to an overlay on a network file system "
				 "such as NFS, or on another overlay; add :ro, and make changes in "
				 "a copy on a local disk, or keep them with --save FILE");

	bool is_laid_out = !names.count || words_contain(&names, "upper");

	plan->root.upper = is_laid_out ? path_join(path, "upper") : path;
	plan->root.work = is_laid_out ? path_join(path, "work")
				      : format("%s/.%s.work", path_parent(path), path_name(path));
	if (!self->dry_run && (make_directories(AT_FDCWD, plan->root.upper, 0755) < 0 ||
			       make_directories(AT_FDCWD, plan->root.work, 0700) < 0))
		return error_set_errno(err, "make %s, which the kernel needs to write to it",
				       plan->root.work),
		       fail_advice(err, "add :ro");
	return 0;
}

static int plan_overlay(const struct overlay_planning *self, const char *word, struct error *err)
{
	bool has_mode = text_matches(word, "*:[rR][oOwW]"),
	     read_only = text_matches(word, "*:[rR][oO]");
	const char *path = path_real(text_span(word, strlen(word) - (has_mode ? 3 : 0)));

	if (!path)
		return error_set_errno(err, "open it"),
		       fail_advice(err, "for a new one, make an empty directory");
	if (!is_directory(AT_FDCWD, path))
		return has_mode && !read_only && check_squashfs(path, err) == 0
			       ? fail(err, "a squashfs cannot be written to; give a directory as a "
					   "second --overlay")
			       : plan_squashfs(self, path, err);
	self->plan->root.adds_scripts |=
		is_directory(AT_FDCWD, path_join(path, ".singularity.d")) ||
		is_directory(AT_FDCWD, path_join(path, "upper/.singularity.d"));
	if (!read_only)
		return plan_writable(self, path, err);
	list_add(&self->plan->root.overlays, { .path = path });
	return 0;
}

int plan_overlays(const struct root_options *asked, const struct config *config, bool use_fuse,
		  bool dry_run, struct plan *plan, struct error *err)
{
	const struct overlay_planning self = { config, use_fuse, dry_run, plan };

	if (asked->overlays.count > OVERLAYS_MAX)
		return fail(
			err,
			"there are more than the limit of %d overlays; put some of them together",
			OVERLAYS_MAX);
	if (asked->save && (asked->overlays.count || asked->read_only))
		return fail(err, "--save keeps the changes to the image alone; leave out %s",
			    asked->read_only ? "--read-only" : "--overlay");
	list_each (word, &asked->overlays)
		if (plan_overlay(&self, *word, err) < 0)
			return fail_within(err, "--overlay %s", *word);
	return 0;
}

void plan_workspace(const char *workspace, struct plan *plan)
{
	plan->root.workspace = workspace;
	plan->root.upper = path_join(workspace, WORKSPACE_UPPER);
	plan->root.work = path_join(workspace, WORKSPACE_WORK);
	/* The job may want to set the image's own time zone. */
	view_remove(&plan->mounts, "/etc/localtime");
	/* No other rank may share this root. */
	plan->step.name = NULL;
}
