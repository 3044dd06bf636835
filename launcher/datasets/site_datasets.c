#include "launcher/datasets/site_datasets.h"

#include "launcher/storage/servers.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"
#include "runtime/host/mount_table.h"

/* The config's extra_datasets have no root, so they sort before the datasets of any root. */
static int by_name_and_root(const void *a, const void *b)
{
	const struct dataset *left = a, *right = b;
	uintptr_t left_root = (uintptr_t)left->root, right_root = (uintptr_t)right->root;
	int order = strcmp(left->name, right->name);

	return order ? order : (left_root > right_root) - (left_root < right_root);
}

static void read_root(struct dataset_root *root, struct datasets *datasets)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, root->path);
	struct catalog_index index = { 0 };
	struct error err;

	if (!listing || !(root->real = path_real(root->path))) {
		root->is_absent = errno == ENOENT;
		root->failure = strerror(errno);
		return;
	}
	/* Under an automounter, looking a name up would try to mount it. */
	root->has_catalog = !mount_is_autofs(root->real) && is_directory(dirfd(listing), CATALOG);
	if (root->has_catalog && catalog_index_read(root->real, &index, &err) < 0 &&
	    err.number != ENOENT)
		say("the datasets' versions are not known: %s", err.text);
	list_each (line, &index)
		list_add(datasets,
			 { line->name, line->version, line->form, .root = root, .type = DT_DIR });
	for (const struct dirent *entry; (entry = directory_next(listing));)
		if (*entry->d_name != '.' && !catalog_index_find(&index, entry->d_name))
			list_add(datasets,
				 { text_copy(entry->d_name), .root = root, .type = entry->d_type });
}

void site_datasets_read(const struct config *config, struct site_datasets *site)
{
	struct datasets *all = &site->datasets;
	struct servers servers = { 0 };
	size_t kept = 0;

	*site = (struct site_datasets){ 0 };
	list_each (pair, &config->extra_datasets) {
		const char *name = text_before(*pair, "=");

		list_add(all, { name, .extra_path = words_value(&config->extra_datasets, name),
				.type = DT_LNK });
	}
	list_each (path, &config->datasets)
		list_add(&site->roots, { .path = *path });
	servers_probe(&servers, &config->datasets);
	list_each (root, &site->roots)
		if (!(root->failure = servers_outage(&servers, root->path)))
			read_root(root, all);
	if (all->count)
		qsort(all->items, all->count, sizeof *all->items, by_name_and_root);
	list_each (dataset, all)
		if (!kept || !equal(dataset->name, all->items[kept - 1].name))
			all->items[kept++] = *dataset;
	all->count = kept;
}

const struct dataset *site_datasets_find(const struct site_datasets *site, const char *name,
					 struct error *err)
{
	struct words names = { 0 };

	list_each (dataset, &site->datasets) {
		if (equal(dataset->name, name))
			return dataset;
		list_add(&names, dataset->name);
	}

	const char *nearest = text_nearest(name, &names);

	error_set(err, "there is no such dataset; %s",
		  nearest ? format("did you mean %s?", nearest) : "see berth dataset list");
	list_each (root, &site->roots)
		if (!root->real && !nearest)
			error_set(err, "the datasets' directory %s: %s", root->path, root->failure);
	return NULL;
}

const char *dataset_path(const struct dataset *dataset)
{
	if (!dataset->root)
		return dataset->extra_path;
	return path_join(dataset->root->real,
			 dataset->version
				 ? catalog_data(dataset->name, dataset->version, dataset->form)
				 : dataset->name);
}
