#include "launcher/run/needed_paths.h"

#include "runtime/base/text.h"

/* Of PATH:ro, oci:PATH:TAG and the like. A part that is no path does no harm. */
static void add_parts(struct words *paths, const struct words *specs)
{
	list_each (spec, specs) {
		struct words parts = text_split(*spec, ':');

		words_append(paths, &parts);
	}
}

struct words needed_paths(const struct planner *planner)
{
	const struct request *request = &planner->request;
	const struct config *config = &planner->config;
	const struct words images = config_resolve_aliases(config, &request->images);
	struct words paths = words_of(".");

	words_add(&paths, request->start_directory, request->workdir, request->save, request->keep,
		  request->report, request->log, getenv_filled("HOME"), config->cache,
		  config->scratch, getenv_filled("BERTH_CONFIG"), getenv_filled("TMPDIR"));
	words_add(&paths, request->command.count ? request->command.items[0] : NULL);
	add_parts(&paths, &images);
	add_parts(&paths, &request->overlays);
	list_each (bind, &request->binds)
		words_add(&paths, text_before(*bind, ":"));
	words_append(&paths, &request->env_files);
	words_append(&paths, &config->library);
	words_append(&paths, &config->hook_directories);
	list_each (name, &request->datasets) {
		words_add(&paths, words_value(&config->extra_datasets, *name));
		list_each (root, &config->datasets)
			words_add(&paths, format("%s/%s", *root, text_before(*name, "@/")));
	}
	return paths;
}
