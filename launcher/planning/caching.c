#include "launcher/planning/caching.h"

#include "images/index/copies.h"
#include "launcher/storage/fitness.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/root/image_server.h"

/* A profile is written to the first of these that allows it. */
static struct words libraries_for_profile(const struct image *image, const struct config *config)
{
	const char *holder =
		image->place == PLACE_LIBRARY ? path_parent(path_parent(image->path)) : NULL;
	struct words libraries = { 0 };

	words_add(&libraries, holder);
	list_each (library, &config->library)
		if (!words_contain(&libraries, *library))
			list_add(&libraries, *library);
	return libraries;
}

/* Returns the paths of the layers that the job gets. */
static struct words hold_hot_files(const char *cache_path, const char *identity,
				   struct held_hot_files *held)
{
	const char *name = copy_name_of_hot_files(identity);
	struct words names = { 0 }, layers = { 0 };
	struct cache cache = { .fd = -1 };
	struct error ignored;
	auto_close int top = cache_open(cache_path, &cache, &ignored) < 0 ? -1 : cache.fd;
	int copy = top < 0 ? -1 : copy_open(&cache, name);

	if (copy < 0)
		return layers;
	list_add(held, copy);
	directory_names(copy, ".", &names);
	list_each (each, &names) {
		int layer = hot_layer_open(copy, *each);

		if (layer < 0)
			continue;
		list_add(held, layer);
		list_add(&layers, format("%s/" CACHE_COPIES "/%s/%s", cache.path, name, *each));
	}
	return layers;
}

void plan_caching(const struct image *image, const struct config *config, struct plan *plan,
		  struct held_hot_files *held)
{
	if (!image_server_is_needed(plan))
		return;

	const struct limits *limits = &plan->limits;
	struct image_request settings = { .shared_cache = config->shared_cache,
					  .shows_owners = plan->identity.as_root };

	/* On a diskless node, copies would take the memory that jobs need. */
	if (storage_fitness(config->cache) == LOCAL_DISK) {
		settings.cache = config->cache;
		settings.cache_limit = (double)config->cache_limit;
	}
	if (limits->cpus.enforcer == BY_AFFINITY) {
		settings.cpus = limits->cpus.value;
		settings.first_cpu = limits->first_cpu;
	}
	/* What a build reads says little about the jobs that follow. */
	if (image->is_file && !plan->root.workspace)
		settings.library = libraries_for_profile(image, config);
	/* A root that is to be saved is made from the image alone, and hot files have no owners. */
	if (image->is_file && settings.cache && !plan->root.workspace && !plan->identity.as_root)
		settings.identity = file_identity(image->fd);
	if (settings.identity)
		settings.hot_layers = hold_hot_files(config->cache, settings.identity, held);
	list_each (layer, &settings.hot_layers)
		list_add(&plan->root.hot_layers, path_join(*layer, TREE_ROOT));
	if (settings.hot_layers.count)
		say_detail("the image has %s of hot files on this node",
			   human_size(copy_read_number(held->items[0], COPY_SIZE)).text);
	plan->server_settings = image_request_arguments(&settings);
}

bool hot_files_were_cleaned_away(const struct held_hot_files *held)
{
	for (size_t i = 1; i < held->count; i++)
		if (hot_layer_has_lost_directories(held->items[i]))
			return true;
	return false;
}

void hot_files_release(struct held_hot_files *held)
{
	list_each (fd, held)
		close_fd(fd);
	held->count = 0;
}
