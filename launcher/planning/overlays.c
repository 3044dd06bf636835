#include "launcher/planning/overlays.h"

#include "images/index/name.h"
#include "images/index/output.h"
#include "images/index/record.h"
#include "launcher/image/image.h"
#include "launcher/image/overlay_file.h"
#include "launcher/storage/fitness.h"
#include "launcher/view/view.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"

enum { OVERLAYS_MAX = 100 };

struct overlay_planning {
	const struct request *request;
	const struct config *config;
	bool use_fuse;
	struct plan *plan;
};

/* The value of one --overlay. */
struct overlay_word {
	const char *path;
	bool says_read_only, says_writable;
};

static struct overlay_word parse(const char *word)
{
	bool read_only = text_matches(word, "*:[rR][oO]"),
	     writable = text_matches(word, "*:[rR][wW]");

	return (struct overlay_word){
		text_span(word, strlen(word) - (read_only || writable ? 3 : 0)), read_only, writable
	};
}

bool overlays_include_written_file(const struct root_options *asked)
{
	list_each (word, &asked->overlays)
		if (!parse(*word).says_read_only && overlay_file_is_ext3(parse(*word).path))
			return true;
	return false;
}

const struct overlay *overlays_written_file(const struct plan *plan)
{
	list_each (overlay, &plan->root.overlays)
		if (overlay->is_written)
			return overlay;
	return NULL;
}

void overlays_release(struct plan *plan)
{
	list_each (overlay, &plan->root.overlays)
		if (overlay->is_ext3)
			close_fd(&overlay->file);
}

int check_squashfs(const char *path, const char *otherwise, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[5] = "";

	if (fd < 0)
		return fail_errno(err, "open it");
	if (read_all_at(fd, magic, 4, 0) == 0 && equal(magic, "hsqs"))
		return 0;
	if (overlay_file_is_ext3(path))
		return fail(err,
			    "it is an ext3 file system, which berth mounts only with --overlay; "
			    "copy its files out with mkdir DIR && debugfs -R 'rdump / "
			    "DIR' %s, and use DIR, or a squashfs of it",
			    text_shell_word(path));
	return fail(err, "%s", otherwise);
}

static int check_may_write(const struct overlay_planning *self, struct error *err)
{
	const struct plan *plan = self->plan;

	if (self->request->options.root.writable)
		return fail(err, "with --writable the changes go to the image; add :ro");
	if (plan->root.read_only)
		return fail(err, "the root is read-only; add :ro");
	if (plan->root.upper || overlays_written_file(plan))
		return fail(err, "only one overlay can be written to; add :ro");
	return 0;
}

/* The overlay goes below the one that is written to, if there is one, as that must be on top. */
static void add_overlay(struct plan *plan, struct overlay overlay, bool is_lowest)
{
	struct overlays *all = &plan->root.overlays;
	size_t at = is_lowest ? 0 : all->count - (overlays_written_file(plan) ? 1 : 0);

	list_add(all, overlay);
	memmove(all->items + at + 1, all->items + at, (all->count - 1 - at) * sizeof overlay);
	all->items[at] = overlay;
}

static int plan_ext3(const struct request *request, struct overlay overlay, bool is_lowest,
		     struct plan *plan, struct error *err)
{
	enum overlay_use use = request->options.dry_run || plan->preflight ? OVERLAY_UNLOCKED
			       : overlay.is_written			   ? OVERLAY_WRITTEN
									   : OVERLAY_READ;

	overlay.is_ext3 = true;
	if ((overlay.file = overlay_file_open(overlay.path, use, &plan->root.adds_scripts, err)) <
	    0)
		return -1;
	plan->root.overlay_server = path_installed(OVERLAY_HELPER);
	add_overlay(plan, overlay, is_lowest);
	return 0;
}

static int plan_ext3_file(const struct overlay_planning *self, const char *path, bool is_written,
			  struct error *err)
{
	list_each (other, &self->plan->root.overlays)
		if (equal(other->path, path) && (is_written || other->is_written))
			return fail(err, "the job has this overlay already; name it only once");
	if (is_written && check_may_write(self, err) < 0)
		return -1;
	if (is_written && access(path, W_OK) < 0)
		return error_set_errno(err, "write to it"), fail_advice(err, "add :ro");
	return plan_ext3(self->request, (struct overlay){ path, .is_written = is_written }, false,
			 self->plan, err);
}

static int plan_squashfs(const struct overlay_planning *self, const char *path, bool says_writable,
			 struct error *err)
{
	struct plan *plan = self->plan;
	struct image_record record;

	if (check_squashfs(path,
			   file_is_sif(path) ? "it is a SIF, whose overlay berth uses only if that "
					       "SIF is the job's image; name it as the image"
					     : "it is not a directory, a squashfs or an ext3 file; "
					       "make one with berth overlay create",
			   err) < 0)
		return -1;
	if (says_writable)
		return fail(
			err,
			"a squashfs cannot be written to; give a directory as a second --overlay");
	if (!self->use_fuse)
		return fail(err, "there is no FUSE here to mount it with; unpack it with "
				 "unsquashfs, and give the directory with :ro");
	if (image_describe(path, self->config, &record, err) < 0)
		return -1;
	self->plan->root.adds_scripts |=
		record.env.count || record.env_needs_shell || record.entrypoint.count;
	list_add(&plan->packs, { .path = path });
	add_overlay(plan, (struct overlay){ path, .pack = plan->packs.count }, false);
	return 0;
}

/* An empty directory gets upper and work in it, as in Apptainer. A directory that has files but no
 * upper is itself the upper layer. */
static int plan_writable(const struct overlay_planning *self, const char *path, struct error *err)
{
	struct plan *plan = self->plan;
	struct words names;

	if (check_may_write(self, err) < 0)
		return -1;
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
	if (!self->request->options.dry_run &&
	    (make_directories(AT_FDCWD, plan->root.upper, 0755) < 0 ||
	     make_directories(AT_FDCWD, plan->root.work, 0700) < 0))
		return error_set_errno(err, "make %s, which the kernel needs to write to it",
				       plan->root.work),
		       fail_advice(err, "add :ro");
	return 0;
}

static int plan_overlay(const struct overlay_planning *self, struct overlay_word word,
			struct error *err)
{
	const struct root_options *asked = &self->request->options.root;
	const char *path = path_real(word.path);
	bool is_written = !word.says_read_only && !asked->save;

	if (!path)
		return error_set_errno(err, "open it"),
		       fail_advice(err, "for a new one, make an empty directory, or run berth "
					"overlay create");
	if (word.says_writable && asked->save)
		return fail(err, "with --save the changes go to the new image; leave out :rw");
	if (overlay_file_is_ext3(path))
		return plan_ext3_file(self, path, is_written, err);
	if (!is_directory(AT_FDCWD, path))
		return plan_squashfs(self, path, word.says_writable, err);
	self->plan->root.adds_scripts |=
		is_directory(AT_FDCWD, path_join(path, ".singularity.d")) ||
		is_directory(AT_FDCWD, path_join(path, "upper/.singularity.d"));
	if (is_written)
		return plan_writable(self, path, err);
	add_overlay(self->plan, (struct overlay){ .path = path }, false);
	return 0;
}

const char *path_of_writable_image(const struct request *request, const struct config *config,
				   struct error *err)
{
	struct image_name name;

	if (image_name_parse(image_word(config, request->image), config->default_registry,
			     request->options.image.platform, &name, err) < 0)
		return NULL;
	if (!name.path)
		error_set(err,
			  "--writable changes a sandbox or a SIF with an overlay, and %s is not "
			  "the path of one; make one with berth build --sandbox DIR IMAGE",
			  name.text);
	return name.path ? name.text : NULL;
}

int plan_overlays(const struct request *request, const struct config *config, bool use_fuse,
		  struct plan *plan, struct error *err)
{
	const struct overlay_planning self = { request, config, use_fuse, plan };
	const struct root_options *asked = &request->options.root;

	if (asked->overlays.count > OVERLAYS_MAX)
		return fail(
			err,
			"there are more than the limit of %d overlays; put some of them together",
			OVERLAYS_MAX);
	if (asked->save && (asked->writable || asked->read_only))
		return fail(err, "--save keeps the changes in a new image; leave out %s",
			    asked->read_only ? "--read-only" : "--writable");
	if (asked->writable && asked->read_only)
		return fail(err, "--writable and --read-only contradict each other; leave one out");
	if (asked->writable && !path_of_writable_image(request, config, err))
		return -1;
	list_each (word, &asked->overlays)
		if (plan_overlay(&self, parse(*word), err) < 0)
			return fail_within(err, "--overlay %s", *word);
	return 0;
}

static int plan_sandbox(const struct config *config, const char *path, struct plan *plan,
			struct error *err)
{
	const char *real = path_real(path), *cache = path_real(config->cache);

	if (!real || access(real, W_OK) < 0)
		return error_set_errno(err, "write to %s", path),
		       fail_advice(err, "make a copy of your own with berth build --sandbox DIR %s",
				   text_shell_word(path));
	/* The files in the cache are hard links, which other images share. */
	if (equal(real, "/") || (cache && path_below(real, cache)))
		return fail(err, "%s is no sandbox; make one with berth build --sandbox DIR IMAGE",
			    path);
	if (plan->root.overlays.count)
		return fail(err, "a sandbox that is changed in place can have no overlay; leave "
				 "out --overlay");
	plan->root.is_sandbox = !plan->preflight;
	/* The job may want to set the image's own time zone. */
	view_remove(&plan->mounts, "/etc/localtime");
	return 0;
}

static int check_writable_file(const struct image *image, struct error *err)
{
	if (image->record.has_overlay && !image->is_file)
		return fail(err, "the SIF has to be mounted for that, and not unpacked; leave out "
				 "--unpack, or see berth doctor on FUSE");
	if (!image->record.has_overlay || image->place != PLACE_FILE)
		return fail(
			err,
			"the image is neither a directory nor a SIF file with an overlay; make one "
			"with berth build --sandbox DIR IMAGE or berth overlay create FILE.sif");
	return 0;
}

int plan_changes_to_image(const struct request *request, const struct config *config,
			  const struct image *image, struct plan *plan, struct error *err)
{
	bool is_written = request->options.root.writable;

	if (is_written &&
	    (image->place == PLACE_DIRECTORY ? plan_sandbox(config, image->path, plan, err)
					     : check_writable_file(image, err)) < 0)
		return fail_within(err, "--writable");
	/* An unpacked copy has the overlay's files already. */
	if (image->is_file && image->record.has_overlay &&
	    plan_ext3(request, (struct overlay){ image->path, .is_written = is_written },
		      !is_written, plan, err) < 0)
		return fail_within(err, "the overlay in %s", image->path);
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
