#include "launcher/image/image.h"

#include <unistd.h>

#include "runtime/base/say.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

/* Another process may evict the image between berth-image's end and our lock. */
enum { IMPORTS_MAX = 3 };

struct image_request image_request_for(const struct request *request, const struct config *config)
{
	struct words images = config_resolve_aliases(config, &request->images);

	list_each (image, &images)
		*image = lookup_complete_digest(&config->library, config->cache, *image);
	return (struct image_request){
		.images = images,
		.platform = request->platform,
		.output = request->output,
		.cache = config->cache,
		.library = config->library,
		.cache_limit = (double)config->cache_limit,
		.default_registry = config->default_registry,
		.mirrors = config->mirrors,
		.plain_http_hosts = request->plain_http ? words_of("*") : config->plain_http_hosts,
		.ca_file = config->ca_file,
		.stall_seconds = config->stall_seconds,
		.refresh = request->pull == PULL_ALWAYS,
		.offline = request->pull == PULL_NEVER,
		.unpack = request->unpack || !request_may_use_fuse(request),
		.needs_digest = request->report,
		.all = request->all,
		.force = request->force,
		.dry_run = request->dry_run,
		.json = request->json,
		.quiet = request->quiet,
		.verbose = request->verbose,
	};
}

int image_helper_exec(const char *verb, const struct image_request *wanted, struct error *err)
{
	struct words argv = image_request_encode(verb, wanted);

	execv(argv.items[0], (char *const *)argv.items);
	return fail_errno(err, "start %s", argv.items[0]);
}

int image_helper_run(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err)
{
	struct words argv = image_request_encode(verb, wanted);
	struct spawned helper;

	if (spawn_start((struct spawn){ .argv = argv.items }, &helper, err) < 0)
		return fail_advice(err, "berth is not installed whole; run make install again");
	if (spawn_finish(&helper, err) < 0)
		return fail_within(err, "berth-image");
	*answer = helper.answer;
	return helper.status ? STATUS_FAILED : 0;
}

int image_helper_ask(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err)
{
	int status = image_helper_run(verb, wanted, answer, err);

	return status <= 0 ? status
			   : fail(err, "%s", answer->size ? answer->data : "berth-image failed");
}

static int provide(const struct image_request *wanted, struct image_record *record,
		   struct error *err)
{
	struct bytes answer;

	return image_helper_ask("provide", wanted, &answer, err) < 0
		       ? -1
		       : record_from_json(json_parse(&answer, err), record, err);
}

int image_obtain(const struct request *request, const struct config *config, struct image *image,
		 struct error *err)
{
	const struct image_request wanted = image_request_for(request, config);
	struct image_record record;
	struct image_name name;
	struct cache cache;

	if (image_name_parse(wanted.images.items[0], wanted.default_registry, wanted.platform,
			     &name, err) < 0 ||
	    cache_open(wanted.cache, &cache, err) < 0)
		return -1;

	bool known = !(wanted.refresh && image_is_remote(&name)) &&
		     lookup_record(&wanted, &cache, &name, &record);

	for (int imports = 0; !known || !lookup_image(&wanted, &cache, &name, &record, image);
	     imports++) {
		if (imports == IMPORTS_MAX)
			return fail(err,
				    "image %s keeps changing or vanishing from the cache; raise "
				    "cache_limit in berth.json",
				    name.text);
		if (provide(&wanted, &record, err) < 0)
			return -1;
		known = true;
	}
	close(cache.fd);
	image->record.reference = name.text;
	say_detail("image %s: %s from %s", name.text, image->is_file ? "mounted" : "used",
		   image->path);
	return 0;
}

const char *image_unpack(const char *path, const struct config *config, struct error *err)
{
	struct request request = { .unpack = true, .quiet = verbosity == QUIET };
	struct image image;

	list_add(&request.images, path);
	return image_obtain(&request, config, &image, err) < 0 ? NULL : image.path;
}

int image_describe(const char *path, const struct config *config, struct image_record *record,
		   struct error *err)
{
	struct request request = { .images = words_of(path), .quiet = verbosity == QUIET };
	struct image image;

	if (image_obtain(&request, config, &image, err) < 0)
		return -1;
	*record = image.record;
	return 0;
}
