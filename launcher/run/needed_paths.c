#include "launcher/run/needed_paths.h"

#include "runtime/base/text.h"

/* Adds each part of PATH:ro, oci:PATH:TAG and the like. A part that is not a path does no harm. */
static void add_parts(struct words *paths, const struct words *specs)
{
	list_each (spec, specs) {
		struct words parts = text_split(*spec, ':');

		words_append(paths, &parts);
	}
}

struct words needed_paths(const struct request *request, const struct config *config)
{
	const struct job_options *options = &request->options;
	const struct words image = words_of(config_resolve_alias(config, request->image));
	struct words paths = words_of(".");

	words_add(&paths, options->start_directory, options->mounts.workdir, options->root.save,
		  options->results.keep, options->results.report, request->detach.log);
	words_add(&paths, getenv_filled("HOME"), config->cache, config->scratch,
		  getenv_filled("BERTH_CONFIG"), getenv_filled("TMPDIR"));
	words_add(&paths, request->command.count ? request->command.items[0] : NULL);
	add_parts(&paths, &image);
	add_parts(&paths, &options->root.overlays);
	list_each (bind, &options->mounts.binds)
		words_add(&paths, text_before(*bind, ":"));
	words_append(&paths, &options->environment.env_files);
	words_append(&paths, &config->library);
	words_append(&paths, &config->hook_directories);
	list_each (name, &options->datasets) {
		words_add(&paths, words_value(&config->extra_datasets, *name));
		list_each (root, &config->datasets)
			words_add(&paths, format("%s/%s", *root, text_before(*name, "@/")));
	}
	return paths;
}
