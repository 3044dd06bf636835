#include "launcher/image/image.h"

#include <unistd.h>

#include "images/index/output.h"
#include "launcher/image/gate.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Another process may evict the image after berth-image exits and before berth locks it. */
enum { IMPORTS_MAX = 3 };

bool fuse_is_available(void)
{
	return access("/dev/fuse", R_OK | W_OK) == 0;
}

struct image_request image_request_base(const struct image_options *options,
					const struct config *config)
{
	return (struct image_request){
		.platform = options->platform,
		.cache = config->cache,
		.shared_cache = config->shared_cache,
		.library = config->library,
		.site_library = config->site_library,
		.cache_limit = (double)config->cache_limit,
		.default_registry = config->default_registry,
		.mirrors = config->mirrors,
		.plain_http_hosts = options->plain_http ? words_of("*") : config->plain_http_hosts,
		.ca_file = config->ca_file,
		.stall_seconds = config->stall_seconds,
		.policy = config->policy,
		.refresh = options->pull == PULL_ALWAYS,
		.offline = options->pull == PULL_NEVER,
		.unpack = options->unpack || !fuse_is_available(),
		.quiet = verbosity == QUIET,
		.verbose = verbosity == VERBOSE,
	};
}

/* After berth build -t lab lab, the word lab must mean the image, and not its context. */
const char *image_word(const struct config *config, const char *typed)
{
	const char *word = config_resolve_alias(config, typed),
		   *named = format("docker://%s", word);
	struct image_record record;
	struct image_name name;
	struct error ignored;

	if (!strchr("/.~", *word) && is_directory(AT_FDCWD, text_before(word, ":/")) &&
	    image_name_parse(named, config->default_registry, NULL, &name, &ignored) == 0 &&
	    lookup_local_name(&(struct image_request){ .library = config->library }, &name,
			      &record))
		return named;
	return word;
}

struct image_request image_request_for(const char *image, const struct image_options *options,
				       const struct config *config)
{
	struct image_request wanted = image_request_base(options, config);

	wanted.images = words_of(
		lookup_complete_digest(&config->library, config->cache, image_word(config, image)));
	return wanted;
}

/* All users must be able to read the site's library, and new entries inherit its modes. */
void image_make_site_library(const struct config *config)
{
	if (!config->library.count ||
	    !words_contain(&config->site_library, config->library.items[0]))
		return;

	mode_t users_umask = umask(022);

	make_directories(AT_FDCWD, config->library.items[0], 0777);
	umask(users_umask);
}

static int provide(const struct image_request *wanted, struct image_record *record,
		   struct error *err)
{
	struct bytes answer;

	return image_helper_ask("provide", wanted, &answer, err) < 0
		       ? -1
		       : record_from_json(json_parse(&answer, err), record, err);
}

int image_obtain(const struct image_request *wanted, struct image *image, struct error *err)
{
	struct image_record record;
	struct image_name name;
	struct cache cache;

	if (image_name_parse(wanted->images.items[0], wanted->default_registry, wanted->platform,
			     &name, err) < 0 ||
	    cache_open(wanted->cache, &cache, err) < 0 || gate_check_name(wanted, &name, err) < 0)
		return -1;

	bool known = !lookup_wants_refresh(wanted, &name) &&
		     lookup_record(wanted, &cache, &name, &record);

	for (int imports = 0; !known || !lookup_image(wanted, &cache, &name, &record, image);
	     imports++) {
		if (imports == IMPORTS_MAX)
			return fail(err,
				    "image %s keeps changing or vanishing from the cache; raise "
				    "cache_limit in berth.json",
				    name.text);
		if (provide(wanted, &record, err) < 0)
			return -1;
		known = true;
	}
	close(cache.fd);
	if (gate_check_image(wanted, &name, &record, image->is_file ? image : NULL, err) < 0)
		return close_fd(&image->fd), -1;
	image->record.reference = name.text;
	say_detail("image %s: %s from %s", name.text, image->is_file ? "mounted" : "used",
		   image->path);
	return 0;
}

bool image_needs_no_copy(const struct image_request *wanted)
{
	struct image image = { .fd = -1 };
	struct image_record record;
	struct image_name name;
	struct error ignored;
	struct cache cache;

	if (image_name_parse(wanted->images.items[0], wanted->default_registry, wanted->platform,
			     &name, &ignored) < 0)
		return false;
	if (name.kind == IMAGE_DIRECTORY ||
	    (name.kind == IMAGE_FILE && !wanted->unpack && file_is_sif(name.path)))
		return true;
	if (cache_open(wanted->cache, &cache, &ignored) < 0)
		return false;

	bool is_ready = lookup_record(wanted, &cache, &name, &record) &&
			lookup_image(wanted, &cache, &name, &record, &image);

	close_fd(&image.fd);
	close(cache.fd);
	return is_ready;
}

/* An overlay, a bind or a dataset is the user's data, to which the policy does not apply. */
static struct image_request request_for_data(const char *path, bool unpack,
					     const struct config *config)
{
	struct image_request wanted =
		image_request_for(path, &(struct image_options){ .unpack = unpack }, config);

	wanted.policy = (struct image_policy){ 0 };
	return wanted;
}

const char *image_unpack(const char *path, const struct config *config, struct error *err)
{
	const struct image_request wanted = request_for_data(path, true, config);
	struct image image;

	return image_obtain(&wanted, &image, err) < 0 ? NULL : image.path;
}

int image_describe(const char *path, const struct config *config, struct image_record *record,
		   struct error *err)
{
	const struct image_request wanted = request_for_data(path, false, config);
	struct image image;

	if (image_obtain(&wanted, &image, err) < 0)
		return -1;
	*record = image.record;
	return 0;
}
