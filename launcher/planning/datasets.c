#include "launcher/planning/datasets.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "launcher/datasets/link_farm.h"
#include "launcher/datasets/selection.h"
#include "launcher/image/image.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define INSIDE "/datasets"
#define ORIGIN origin_of(ORIGIN_DATASETS)
#define PACKS ".packed"

/* find, du and cp enter a mount but not a symlink. Each mount takes time, though, so above this
 * number the datasets are linked. */
enum { PUBLISHED_MOUNTS_MAX = 32 };

struct dataset_planning {
	const struct dataset_request *asked;
	const struct config *config;
	struct plan *plan;
	struct job_datasets *datasets;
};

static struct mount bind_of(const char *source, const char *target)
{
	return (struct mount){ MOUNT_BIND,
			       source,
			       target,
			       ORIGIN,
			       .read_only = true,
			       .keeps_image = equal(target, INSIDE) };
}

static const char *pack_of(const struct dataset *dataset)
{
	return path_join(dataset_path(dataset), VERSION_PACK);
}

/* Without FUSE, a packed dataset is unpacked into the cache like an image. */
static int plan_unpacked(const struct dataset_planning *self, const struct dataset *dataset,
			 const char *target, struct error *err)
{
	const char *tree = image_unpack(pack_of(dataset), self->config, err);

	if (!tree)
		return -1;
	view_add(&self->plan->mounts, bind_of(tree, target));
	return 0;
}

static void note_lack_of_fuse(const struct dataset_planning *self, const struct dataset *dataset)
{
	if (!self->datasets->advice)
		self->datasets->advice =
			format("there is no FUSE here, so the job had no packed dataset such as "
			       "%s; --dataset %s unpacks it on this node",
			       dataset->name, dataset->name);
}

static int plan_packed(const struct dataset_planning *self, const struct dataset *dataset,
		       const char *target, struct error *err)
{
	if (access(pack_of(dataset), R_OK) < 0)
		return fail_errno(err, "%s", pack_of(dataset));
	if (self->asked->use_fuse) {
		view_add_pack(self->plan, (struct pack){ .path = pack_of(dataset) },
			      (struct mount){ .source = "", .target = target, .origin = ORIGIN });
		return 0;
	}
	if (self->asked->names.count)
		return self->asked->use_cache ? plan_unpacked(self, dataset, target, err) : 0;
	note_lack_of_fuse(self, dataset);
	return fail(err, "there is no FUSE");
}

/* If the dataset is a symlink into another dataset, returns the target relative to the root;
 * otherwise NULL. The target may be inside a pack, where only the job can follow the link. */
static const char *sibling_path(const struct dataset *dataset)
{
	const char *link = dataset->root && dataset->type == DT_LNK
				   ? path_link(AT_FDCWD, dataset_path(dataset))
				   : NULL;
	const char *target = link ? path_normal(dataset->root->real, link) : NULL;
	const char *rest = target ? path_below(target, dataset->root->real) : NULL;

	if (target && !rest)
		rest = path_below(target, dataset->root->path);
	return rest && *rest && *rest != '.' ? rest : NULL;
}

/* Sets *copy to what is bound in place of the dataset, if it is staged and not packed. */
static int stage(const struct dataset_planning *self, const struct dataset *dataset,
		 const char **copy, struct error *err)
{
	const struct dataset_request *asked = self->asked;
	struct staged_dataset staged;

	/* Without FUSE a pack is unpacked on the node anyway. */
	if (!asked->stage || !asked->use_cache || asked->dry_run ||
	    (dataset->form == FORM_PACKED && !asked->use_fuse))
		return 0;
	if (dataset_stage(dataset, self->config, STAGE_FOR_JOB, &staged, err) < 0)
		return -1;
	if (staged.declined) {
		say("the job reads the dataset %s from its server, as it cannot be staged: %s",
		    dataset->name, staged.declined);
		return 0;
	}
	list_add(&self->datasets->staged, staged);
	*copy = staged.tree;
	return 0;
}

static int plan_one(const struct dataset_planning *self, const struct dataset *dataset,
		    struct error *err)
{
	const char *target = path_join(INSIDE, dataset->name);
	const char *sibling = self->asked->names.count ? NULL : sibling_path(dataset);

	if (sibling) {
		view_add(&self->plan->mounts,
			 (struct mount){ MOUNT_LINK, sibling, target, .origin = ORIGIN });
		return 0;
	}
	const char *copy = NULL;

	if (stage(self, dataset, &copy, err) < 0)
		return -1;
	if (copy)
		return view_add_host(&self->plan->mounts, bind_of(copy, target), err);
	if (dataset->form == FORM_PACKED)
		return plan_packed(self, dataset, target, err);
	if (dataset->version || dataset->type != DT_DIR || self->asked->names.count)
		return view_add_host(&self->plan->mounts, bind_of(dataset_path(dataset), target),
				     err);
	/* The directory is not examined, as it may be a mount whose server is down. */
	view_add(&self->plan->mounts, bind_of(dataset_path(dataset), target));
	return 0;
}

/* A dataset that is unavailable is left out, unless --dataset names it. */
static int plan_each(const struct dataset_planning *self, const struct datasets *chosen,
		     struct error *err)
{
	list_each (dataset, chosen) {
		if (plan_one(self, dataset, err) == 0)
			list_add(&self->datasets->mounted, *dataset);
		else if (self->asked->names.count)
			return fail_within(err, "--dataset %s", dataset->name);
		else
			say_detail("the dataset %s is left out: %s", dataset->name, err->text);
	}
	return 0;
}

static bool can_be_linked(const struct dataset *dataset)
{
	return dataset->version ? dataset->form != FORM_IN_PLACE : sibling_path(dataset) != NULL;
}

/* The first root's catalog keeps its name, so that real paths on the host also work in the job. */
static const char *catalog_inside(const struct site_datasets *site, const struct dataset_root *root)
{
	return root == site->roots.items ? CATALOG
					 : format(CATALOG "%td", root - site->roots.items + 1);
}

static void plan_catalogs(struct plan *plan, const struct site_datasets *site)
{
	list_each (root, &site->roots)
		if (root->has_catalog)
			view_add(&plan->mounts,
				 bind_of(path_join(root->real, CATALOG),
					 path_join(INSIDE, catalog_inside(site, root))));
}

static int fill_farm(const struct dataset_planning *self, const struct site_datasets *site,
		     const struct datasets *linked, size_t pack, int farm)
{
	list_each (dataset, linked) {
		const char *target = !dataset->version ? sibling_path(dataset)
				     : dataset->form == FORM_PACKED
					     ? format(PACKS "/%zu", ++pack)
					     : format("%s/%s/%s/" VERSION_DATA,
						      catalog_inside(site, dataset->root),
						      dataset->name, dataset->version);

		if (symlinkat(target, farm, dataset->name) < 0 && errno != EEXIST)
			return -1;
	}
	list_each (mount, &self->plan->mounts) {
		const char *name = after(mount->target, INSIDE "/");

		if (name && (mount->is_file ? file_write(farm, name, "", 0, 0644)
					    : make_directories(farm, name, 0755)) < 0)
			return -1;
	}
	return 0;
}

/* The datasets that have to be mounted are in the plan already. */
static int plan_links(const struct dataset_planning *self, const struct site_datasets *site,
		      const struct datasets *linked, struct error *err)
{
	struct plan *plan = self->plan;
	size_t earlier_packs = plan->packs.count;
	bool has_fuse = self->asked->use_fuse;
	uint64_t hash = earlier_packs;
	struct link_farm farm;

	list_each (dataset, linked) {
		hash = text_hash(dataset->version ? dataset->version : sibling_path(dataset),
				 text_hash(dataset->name, hash) +
					 (uint64_t)(dataset->root - site->roots.items) *
						 FORM_COUNT +
					 dataset->form);
		if (dataset->form == FORM_PACKED && has_fuse)
			list_add(&plan->packs, { .path = pack_of(dataset) });
		if (dataset->form != FORM_PACKED || has_fuse)
			list_add(&self->datasets->mounted, *dataset);
		else
			note_lack_of_fuse(self, dataset);
	}
	if (plan->packs.count > earlier_packs)
		view_add(&plan->mounts, (struct mount){ MOUNT_PACK, "", INSIDE "/" PACKS, ORIGIN,
							.read_only = true });
	plan_catalogs(plan, site);
	list_each (mount, &plan->mounts)
		if (path_below(mount->target, INSIDE))
			hash = text_hash(mount->target, hash + mount->is_file);
	if (link_farm_open(self->config->cache, hash, &farm, err) < 0)
		return -1;
	if (farm.is_new && fill_farm(self, site, linked, earlier_packs, farm.fd) < 0)
		return fail_errno(err, "link the datasets in %s", farm.path);
	view_add(&plan->mounts, bind_of(farm.path, INSIDE));
	return farm.is_new ? link_farm_finish(&farm, err) : 0;
}

static int plan_apart(const struct dataset_planning *self, const struct site_datasets *site,
		      const struct datasets *chosen, struct error *err)
{
	struct datasets shown = { 0 }, linked = { 0 }, mounted = { 0 };

	list_each (dataset, chosen) {
		const struct mount *holder =
			view_holder(&self->plan->mounts, path_join(INSIDE, dataset->name));

		if (holder && self->asked->names.count)
			return fail(err, "--dataset %s and %s exclude each other", dataset->name,
				    origin_text(holder->origin));
		if (holder)
			continue;
		list_add(&shown, *dataset);
		if (can_be_linked(dataset))
			list_add(&linked, *dataset);
		else
			list_add(&mounted, *dataset);
	}
	if (linked.count > PUBLISHED_MOUNTS_MAX && !self->asked->names.count &&
	    self->asked->use_cache)
		return plan_each(self, &mounted, err) < 0 ? -1
							  : plan_links(self, site, &linked, err);
	view_add(&self->plan->mounts,
		 (struct mount){ MOUNT_TMPFS, .target = INSIDE, .origin = ORIGIN, .read_only = true,
				 .keeps_image = true });
	if (!self->asked->names.count)
		plan_catalogs(self->plan, site);
	return plan_each(self, &shown, err);
}

/* Unpublished datasets that are all in one root need only one bind. For a symlink that leaves the
 * root, the target is bound too. Returns false if a target would hide the image or meet another
 * mount. */
static bool plan_whole_root(struct plan *plan, const struct dataset_root *root,
			    const struct datasets *all)
{
	struct mounts targets = { 0 };
	struct error ignored;

	list_each (dataset, all) {
		if (dataset->root != root)
			return false;

		const char *link =
			dataset->type == DT_LNK ? path_link(AT_FDCWD, dataset_path(dataset)) : NULL;
		const char *target = link ? path_normal(INSIDE, link) : INSIDE;

		if (path_below(target, INSIDE) || path_below(target, root->path))
			continue;

		const struct mount *holder = view_holder(&plan->mounts, target);

		if (would_hide_image(target) || view_holds_mounts(&plan->mounts, target) ||
		    (holder && holder->kind != MOUNT_SCRATCH))
			return false;
		list_add(&targets, bind_of(dataset_path(dataset), target));
	}
	list_each (target, &targets)
		view_add_host(&plan->mounts, *target, &ignored);
	view_add(&plan->mounts, bind_of(root->real, INSIDE));
	return true;
}

/* Shows the root at its host path too, so that scripts and symlinks that name that path work. */
static void plan_host_path(struct plan *plan, const struct dataset_root *root)
{
	const struct mount *holder = view_holder(&plan->mounts, root->path);

	if (holder && holder->kind != MOUNT_SCRATCH)
		return;
	/* With a symlink here, a writable bind below the root would appear in /datasets as well. */
	if (view_holds_mounts(&plan->mounts, root->path))
		view_add(&plan->mounts, bind_of(root->real, root->path));
	else
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_LINK, INSIDE, root->path, .origin = ORIGIN });
}

static int plan_all(const struct dataset_planning *self, const struct site_datasets *site,
		    struct error *err)
{
	const struct dataset_root *first = NULL;
	bool complete, has_catalog = false;
	struct datasets all = datasets_select_all(site, &complete);

	list_each (root, &site->roots) {
		first = !first && root->real ? root : first;
		has_catalog |= root->has_catalog;
	}
	/* One bind will not do if the user binds below /datasets: the root lacks the mount
	 * point. */
	if (first && complete && !has_catalog && !view_holds_mounts(&self->plan->mounts, INSIDE) &&
	    plan_whole_root(self->plan, first, &all))
		self->datasets->mounted = all;
	else if (first || all.count)
		return plan_apart(self, site, &all, err);
	return 0;
}

int plan_datasets(const struct dataset_request *asked, const struct config *config,
		  struct plan *plan, struct job_datasets *datasets, struct error *err)
{
	const struct dataset_planning *self =
		&(struct dataset_planning){ asked, config, plan, datasets };
	const struct words *names = &asked->names;
	struct datasets chosen;
	struct site_datasets site;

	*datasets = (struct job_datasets){ 0 };
	if (asked->stage && !names->count)
		return fail(err,
			    "--stage copies only the datasets that are named; add --dataset NAME");
	if (asked->only_named && !names->count)
		return 0;
	if (words_contain(asked->left_out, INSIDE))
		return names->count
			       ? fail(err, "--dataset and --no-mount " INSIDE " exclude each other")
			       : 0;
	if (view_holder(&self->plan->mounts, INSIDE))
		return names->count
			       ? fail(err, "--dataset and a bind on " INSIDE " exclude each other")
			       : 0;
	site_datasets_read(self->config, &site);
	datasets_apply_pins(&site, &asked->pinned);
	list_each (root, &site.roots)
		if (!root->real && !root->is_absent)
			say_error("the job has none of the datasets in %s: %s", root->path,
				  root->failure);
	if (!names->count ? plan_all(self, &site, err) < 0
			  : datasets_select(&site, names, &chosen, err) < 0 ||
				    plan_apart(self, &site, &chosen, err) < 0)
		return -1;
	list_each (dataset, names->count ? &chosen : &site.datasets)
		if (dataset->version && (dataset->form != FORM_RETIRED || dataset->is_pinned))
			list_add(&datasets->versions,
				 format("%s=%s", dataset->name, dataset->version));
	list_each (root, &site.roots)
		if (root->real)
			plan_host_path(self->plan, root);
	return 0;
}
