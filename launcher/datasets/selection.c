#include "launcher/datasets/selection.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "launcher/storage/liveness.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/host/mount_table.h"

static int pin(struct dataset *dataset, const char *wanted, struct error *err)
{
	struct dataset_versions versions = { 0 };
	const struct dataset_version *version;

	if ((dataset->version &&
	     catalog_versions(dataset->root->real, dataset->name, &versions, err) < 0) ||
	    !(version = catalog_find(&versions, wanted, err)))
		return -1;
	if (version->retired)
		return fail(err, "this version has been %s; see berth dataset show %s",
			    version->deleted ? "deleted" : "retired", dataset->name);
	dataset->version = version->version;
	dataset->form = version->form;
	return 0;
}

void datasets_apply_pins(struct site_datasets *site, const struct words *pinned)
{
	list_each (dataset, &site->datasets) {
		const char *wanted = dataset->version ? words_value(pinned, dataset->name) : NULL;
		struct dataset_versions versions = { 0 };
		struct error ignored;

		dataset->is_pinned = wanted;
		if (!wanted || (equal(wanted, dataset->version) && dataset->form != FORM_RETIRED))
			continue;
		catalog_versions(dataset->root->real, dataset->name, &versions, &ignored);

		const struct dataset_version *version = catalog_find(&versions, wanted, &ignored);

		dataset->version = wanted;
		dataset->form = version && !version->deleted ? version->form : FORM_RETIRED;
	}
}

static int refuse_access(const struct dataset *dataset, struct error *err)
{
	struct dataset_versions versions = { 0 };
	struct error ignored;

	error_set_errno(err, "%s", dataset_path(dataset));
	if (dataset->version && err->number == EACCES)
		catalog_versions(dataset->root->real, dataset->name, &versions, &ignored);
	list_each (version, &versions)
		if (version->group && equal(version->version, dataset->version))
			return fail(err, "only the group %s may read it; ask %s, who published it",
				    version->group, version->publisher);
	return -1;
}

static int select_one(const struct site_datasets *site, const char *word, struct dataset *dataset,
		      struct error *err)
{
	const struct dataset *found = site_datasets_find(site, word, err);
	/* The name of an unpublished dataset may itself contain an @. */
	const char *at = found ? NULL : strrchr(word, '@');

	if (strchr(word, '/') || *word == '.')
		return fail(err, "give a name from berth dataset list, not a path");
	if (!found &&
	    (!at || !(found = site_datasets_find(site, text_span(word, (size_t)(at - word)), err))))
		return -1;
	*dataset = *found;

	bool is_as_pinned = dataset->is_pinned && (!at || equal(at + 1, dataset->version));

	if (at && !is_as_pinned && pin(dataset, at + 1, err) < 0)
		return -1;
	if (dataset->form == FORM_RETIRED && is_as_pinned)
		return fail(err,
			    "the job's version, %s, has been deleted; see berth dataset show %s",
			    dataset->version, dataset->name);
	if (dataset->form == FORM_RETIRED)
		return fail(err, "all its versions have been retired; see berth dataset show %s",
			    dataset->name);
	return access(dataset_path(dataset), dataset->version ? R_OK : F_OK) < 0
		       ? refuse_access(dataset, err)
		       : 0;
}

int datasets_select(const struct site_datasets *site, const struct words *words,
		    struct datasets *chosen, struct error *err)
{
	*chosen = (struct datasets){ 0 };
	list_each (word, words) {
		struct dataset dataset;
		bool repeated = false;

		if (select_one(site, *word, &dataset, err) < 0)
			return fail_within(err, "--dataset %s", *word);
		list_each (earlier, chosen) {
			if (!equal(earlier->name, dataset.name))
				continue;
			if (dataset.version && !equal(earlier->version, dataset.version))
				return fail(err,
					    "--dataset %s: the job has version %s at that path "
					    "already; use --bind for a second",
					    *word, earlier->version);
			repeated = true;
		}
		if (!repeated)
			list_add(chosen, dataset);
	}
	return 0;
}

/* An automount does not propagate into a private bind, so each is triggered now, on the host. */
static void add_automounts(const struct dataset_root *root, struct words *paths)
{
	struct mount_table mounts = { 0 };
	struct words entries;

	mount_table_read(root->real, "autofs", &mounts);
	list_each (mount, &mounts) {
		/* A direct map is mounted on its own mount point. An indirect map has an entry for
		 * each mount. */
		if (mount_has_option(mount, "indirect") &&
		    directory_names(AT_FDCWD, mount->point, &entries) == 0)
			list_each (entry, &entries)
				list_add(paths, path_join(mount->point, *entry));
		else
			list_add(paths, mount->point);
	}
}

/* Returns the automounts and links, which must be probed. A plain directory is bound unread. */
static struct words paths_to_follow(const struct site_datasets *site)
{
	struct words paths = { 0 };

	list_each (root, &site->roots)
		if (root->real)
			add_automounts(root, &paths);
	list_each (dataset, &site->datasets)
		if (dataset->type == DT_LNK || dataset->form == FORM_IN_PLACE)
			list_add(&paths, dataset_path(dataset));
	return paths;
}

struct datasets datasets_select_all(const struct site_datasets *site, bool *complete)
{
	struct words risky = paths_to_follow(site), dead = liveness_find_dead(&risky);
	struct datasets chosen = { 0 };

	*complete = !dead.count;
	list_each (dataset, &site->datasets) {
		if (dead.count && words_contain(&dead, dataset_path(dataset)))
			say_error("the job goes without the dataset %s, as %s has not answered "
				  "within %d seconds; name those that it needs with --dataset",
				  dataset->name, dataset_path(dataset), LIVENESS_SECONDS);
		else if (dataset->form != FORM_RETIRED)
			list_add(&chosen, *dataset);
		else if (dataset->is_pinned)
			say_error("the job goes without the dataset %s, as its version %s has been "
				  "deleted",
				  dataset->name, dataset->version);
	}
	return chosen;
}
