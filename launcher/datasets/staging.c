#include "launcher/datasets/staging.h"

#include "images/index/copies.h"
#include "launcher/image/image.h"
#include "launcher/storage/fitness.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Another process may evict the copy after berth-image exits and before berth locks it. */
enum { ATTEMPTS_MAX = 3 };

const char *staging_refusal(const char *cache, const char *setting)
{
	const char *existing = cache;

	while (!file_exists(AT_FDCWD, existing) && !equal(existing, "/"))
		existing = path_parent(existing);

	enum fitness fitness = storage_fitness(existing);

	return fitness == LOCAL_DISK ? NULL
				     : format("%s %s; set %s to a directory on a local disk", cache,
					      fitness == UNFIT ? "cannot be written to"
							       : "is not on a local disk",
					      setting);
}

static int ask_helper(const struct image_request *wanted, struct staged_dataset *staged,
		      struct error *err)
{
	struct bytes text;
	const json_t *answer =
		image_helper_ask("stage", wanted, &text, err) < 0 ? NULL : json_parse(&text, err);

	if (!answer)
		return -1;
	staged->declined = json_text_at(answer, "declined");
	staged->path = json_text_at(answer, "path");
	staged->note = json_text_at(answer, "note");
	staged->bytes = json_count_at(answer, "size_bytes");
	return 0;
}

static bool hold(const struct config *config, bool is_tree, struct staged_dataset *staged)
{
	struct error ignored;
	struct cache cache = { .fd = -1 };
	auto_close int top = cache_open(config->cache, &cache, &ignored) < 0 ? -1 : cache.fd;

	/* An administrator's copy needs no lock. */
	if (top >= 0 && !path_below(staged->path, cache.path))
		return true;
	staged->fd = top < 0 ? -1 : copy_open(&cache, path_name(staged->path));
	staged->tree = is_tree ? path_join(staged->path, COPY_DATA) : NULL;
	if (staged->fd >= 0 && copy_is_complete(staged->fd))
		return true;
	close_fd(&staged->fd);
	return false;
}

int dataset_stage(const struct dataset *dataset, const struct config *config,
		  enum staging_purpose purpose, struct staged_dataset *staged, struct error *err)
{
	struct image_request wanted = image_request_base(&(struct image_options){ 0 }, config);
	const char *path = path_real(dataset_path(dataset));
	bool for_all = purpose == WARM_FOR_ALL;

	*staged = (struct staged_dataset){ dataset->name, .fd = -1 };
	if (!path)
		return fail_errno(err, "%s", dataset_path(dataset));
	staged->declined =
		for_all ? staging_refusal(config->shared_cache, "shared_cache in berth.json")
			: staging_refusal(config->cache, "BERTH_CACHE");
	wanted.images =
		words_of(dataset->version ? path_join(dataset->root->real, dataset->name) : path);
	wanted.version = dataset->version;
	wanted.for_all = for_all;
	wanted.checks_copy = purpose == WARM_FOR_USER;
	for (int attempt = 0; !staged->declined; attempt++) {
		if (ask_helper(&wanted, staged, err) < 0)
			return -1;
		if (staged->declined || hold(config, dataset->form != FORM_PACKED, staged))
			break;
		if (attempt + 1 == ATTEMPTS_MAX)
			staged->declined = "its copy keeps vanishing from the cache; raise "
					   "cache_limit in berth.json";
	}
	return 0;
}

bool staged_dataset_was_cleaned_away(const struct staged_dataset *staged)
{
	return staged->tree && !file_exists(staged->fd, TREE_MARKER);
}
