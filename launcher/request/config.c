#include "launcher/request/config.h"

#include <errno.h>
#include <stdlib.h>

#include "images/index/catalog.h"
#include "images/index/reference.h"
#include "launcher/request/env_file.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/base/user_text.h"

#define USER_FILE ".config/berth/berth.json"

enum { CONFIG_VERSION = 1 };

/* One string in a key's value. If the value is an object, name is the name of the member. */
struct item {
	const struct user *user;
	const char *file, *name, *text;
	const char *source; /* the file's text */
	const char *key;    /* the position of the key in source */
};

/* jansson keeps no positions, so the key is searched for in the text, which is valid JSON. */
static const char *find_key(const char *source, const char *name)
{
	const char *quoted = format("\"%s\"", name), *found = source;
	int depth = 0;

	for (const char *c = source; *c; c++) {
		depth += (*c == '{' || *c == '[') - (*c == '}' || *c == ']');
		if (*c != '"')
			continue;

		const char *start = c;

		for (c++; *c != '"'; c++)
			c += *c == '\\';
		if (depth == 1 && after(start, quoted) && c[1 + strspn(c + 1, " \t\r\n")] == ':')
			found = start;
	}
	return found;
}

/* Returns the line of the item, or the line of its key if the item is not found verbatim. */
static unsigned line_of(const struct item *item)
{
	const char *word = item->name ? item->name : item->text;
	const char *own = word ? strstr(item->key, format("\"%s\"", word)) : NULL;
	unsigned line = 1;

	for (const char *c = item->source; c < (own ? own : item->key); c++)
		line += *c == '\n';
	return line;
}

/* Expands $USER and ${USER}, but not $USERNAME. */
static const char *with_users_name(const char *text, const char *name)
{
	struct words pieces = text_split(text, '$');

	for (const char **piece = pieces.items + 1; piece < pieces.items + pieces.count; piece++) {
		const char *rest = text_matches(*piece, "USER USER[!A-Za-z0-9_]*")
					   ? after(*piece, "USER")
					   : after(*piece, "{USER}");

		*piece = rest ? format("%s%s", name, rest) : format("$%s", *piece);
	}
	return text_join(&pieces, "");
}

/* Expands ~ and $USER, so that a site can write one path for all its users. */
static const char *expanded(const struct item *item)
{
	const struct identity *identity = &item->user->identity;
	const char *text = with_users_name(item->text, identity->user);

	return text_matches(text, "~ ~/*") ? format("%s%s", identity->home, text + 1) : text;
}

static int as_text(const struct item *item, void *field, struct error *err)
{
	(void)err;
	*(const char **)field = item->text;
	return 0;
}

static int as_path(const struct item *item, void *field, struct error *err)
{
	const char *path = expanded(item);

	if (*path != '/')
		return fail(err, "'%s' is not an absolute path", item->text);
	*(const char **)field = path_normal("/", path);
	return 0;
}

static int as_size(const struct item *item, void *field, struct error *err)
{
	return parse_size(item->text, field, err);
}

static int as_count(const struct item *item, void *field, struct error *err)
{
	return parse_count(item->text, field, err);
}

static int as_scheduler(const struct item *item, void *field, struct error *err)
{
	struct words known = text_split("slurm pbs openpbs torque kubernetes kueue", ' ');

	list_each (name, &known)
		if (strcasecmp(*name, item->text) == 0)
			return as_text(item, field, err);
	return fail(err, "'%s' is none of %s", item->text, text_join(&known, ", "));
}

static int as_duration(const struct item *item, void *field, struct error *err)
{
	if (parse_duration(item->text, field, err) < 0)
		return -1;
	return *(double *)field > 0 ? 0 : fail(err, "it must be more than 0");
}

static int as_switch(const struct item *item, void *field, struct error *err)
{
	*(bool *)field = equal(item->text, "true");
	return text_matches(item->text, "true false") ? 0 : fail(err, "expected true or false");
}

static int add_word(const struct item *item, void *field, struct error *err)
{
	(void)err;
	list_add((struct words *)field,
		 item->name ? format("%s=%s", item->name, item->text) : item->text);
	return 0;
}

static int add_path_variable(const struct item *item, void *field, struct error *err)
{
	static const char *const modes[] = { "ro", "rw", "no" };

	if (!*item->name || strchr(item->name, '='))
		return fail(err, "'%s' is no variable's name or pattern", item->name);
	array_each (mode, modes)
		if (strcasecmp(*mode, item->text) == 0) {
			list_add((struct words *)field, format("%s=%s", item->name, *mode));
			return 0;
		}
	return fail(err, "%s: '%s' is none of ro, rw and no", item->name, item->text);
}

static int add_path(const struct item *item, void *field, struct error *err)
{
	const char *path;

	if (as_path(item, &path, err) < 0)
		return -1;
	list_add((struct words *)field, path);
	return 0;
}

static int add_dataset(const struct item *item, void *field, struct error *err)
{
	const char *path;

	if (catalog_check_name("dataset", item->name, err) < 0 || as_path(item, &path, err) < 0)
		return -1;
	list_add((struct words *)field, format("%s=%s", item->name, path));
	return 0;
}

static int add_alias(const struct item *item, void *field, struct error *err)
{
	if (!*item->name || strchr(item->name, '=') || strchr("./~", *item->name) || !*item->text)
		return fail(err, "'%s' needs a name that is no path and has no =, and an image",
			    item->name);
	list_add((struct words *)field, format("%s=%s", item->name, expanded(item)));
	return 0;
}

static int add_bind(const struct item *item, void *field, struct error *err)
{
	const char *text = expanded(item);

	if (*text != '/')
		return fail(err, "the source of '%s' is not an absolute path", item->text);
	list_add((struct settings *)field, { text, item->file, line_of(item) });
	return 0;
}

static int add_variable(const struct item *item, void *field, struct error *err)
{
	const char *assignment = format("%s=%s", item->name, item->text);

	if (strchr(item->name, '=') || !variable_name_is_valid(assignment))
		return fail(err, "'%s' is no variable's name", item->name);
	list_add((struct settings *)field, { .text = assignment, .file = item->file });
	return 0;
}

static int add_registry(const struct item *item, void *field, struct error *err)
{
	const char *text = text_trimmed(item->text), *scheme_end = strstr(text, "://");
	const char *rest = scheme_end ? scheme_end + strlen("://") : text;
	const char *host = registry_canonical(text_before(rest, "/")),
		   *prefix = path_normal("/", strchrnul(rest, '/'));

	if (!(strpbrk(host, ".:") || equal(host, "localhost")) || strpbrk(rest, "*?@, ") ||
	    strchr(prefix, ':'))
		return fail(err,
			    "'%s' is not HOST[:PORT][/PREFIX]; write it like docker.io/library, "
			    "without a pattern or a tag",
			    item->text);
	list_add((struct words *)field, format("%s%s", host, equal(prefix, "/") ? "" : prefix));
	return 0;
}

/* The field gets the file that makes the rule. A later file cannot lift it. */
static int as_rule(const struct item *item, void *field, struct error *err)
{
	const char **file = field;
	bool is_on;

	if (as_switch(item, &is_on, err) < 0)
		return -1;
	*file = is_on && !*file ? item->file : *file;
	return 0;
}

/* A later file adds to a list, or replaces it. A single string counts as a list of one. */
enum shape { ONE, LIST_ADDED, LIST_REPLACED, OBJECT };

#define KEY(name, shape, parse)                                                                    \
	{                                                                                          \
#name, shape, parse, offsetof(struct config, name)                                 \
	}

static const struct key {
	const char *name;
	enum shape shape;
	int (*parse)(const struct item *, void *field, struct error *);
	size_t field;
} keys[] = {
	KEY(cache, ONE, as_path),
	KEY(cache_limit, ONE, as_size),
	KEY(shared_cache, ONE, as_path),
	KEY(library, LIST_REPLACED, add_path),
	KEY(site_library, LIST_ADDED, add_path),
	KEY(scratch, ONE, as_path),
	KEY(datasets, LIST_REPLACED, add_path),
	KEY(extra_datasets, OBJECT, add_dataset),
	KEY(aliases, OBJECT, add_alias),
	KEY(default_memory, ONE, as_size),
	KEY(default_cpus, ONE, as_count),
	KEY(default_time, ONE, as_duration),
	KEY(default_grace, ONE, as_duration),
	KEY(binds, LIST_ADDED, add_bind),
	KEY(home_paths, LIST_REPLACED, add_word),
	KEY(extra_home_paths, LIST_ADDED, add_word),
	KEY(path_variables, OBJECT, add_path_variable),
	KEY(env, OBJECT, add_variable),
	KEY(hook_directories, LIST_ADDED, add_path),
	KEY(cdi_directories, LIST_REPLACED, add_path),
	KEY(default_registry, ONE, as_text),
	KEY(mirrors, OBJECT, add_word),
	KEY(plain_http_hosts, LIST_ADDED, add_word),
	KEY(ca_file, ONE, as_path),
	KEY(make_cgroups, ONE, as_switch),
	KEY(keep_results, ONE, as_switch),
	KEY(keep_history, ONE, as_switch),
	KEY(history, ONE, as_path),
	KEY(history_limit, ONE, as_size),
	KEY(syslog, ONE, as_switch),
	KEY(scheduler, ONE, as_scheduler),
	KEY(queue, ONE, as_text),
	KEY(account, ONE, as_text),
	KEY(device_names, OBJECT, add_word),
	KEY(pod_image, ONE, as_text),
	KEY(pod_resources, OBJECT, add_word),
	KEY(pod_volumes, OBJECT, add_word),
	{ "trusted_keys", LIST_REPLACED, add_path, offsetof(struct config, policy.trusted_keys) },
	{ "allowed_registries", LIST_REPLACED, add_registry,
	  offsetof(struct config, policy.allowed_registries) },
	{ "require_signature", ONE, as_rule, offsetof(struct config, policy.signature_file) },
	{ "stall_time", ONE, as_duration, offsetof(struct config, stall_seconds) },
	{ "idle_gpu_time", ONE, as_duration, offsetof(struct config, idle_gpu_seconds) },
};

/* After a failure, item describes the value that was refused. */
static int apply_items(const struct key *key, json_t *value, struct item *item, void *field,
		       struct error *err)
{
	json_t *element;
	size_t index;

	if (json_is_array(value) && key->shape != ONE) {
		json_array_foreach (value, index, element)
			if (apply_items(key, element, item, field, err) < 0)
				return -1;
		return 0;
	}
	item->text = json_string_value(value);
	if (json_is_boolean(value) && (key->parse == as_switch || key->parse == as_rule))
		item->text = json_is_true(value) ? "true" : "false";
	if (json_is_integer(value) && (key->parse == as_count || key->shape == OBJECT))
		item->text = format("%lld", json_integer_value(value));
	if (!item->text)
		return fail(err, "expected a string, in double quotes");
	return key->parse(item, field, err);
}

static size_t count_items(json_t *value)
{
	size_t count = !json_is_array(value) && !json_is_object(value), index;
	const char *name;
	json_t *inner;

	json_array_foreach (value, index, inner)
		count += count_items(inner);
	json_object_foreach (value, name, inner)
		count += count_items(inner);
	return count;
}

static int apply_key(const struct key *key, json_t *value, struct item *item, struct config *config,
		     struct error *err)
{
	void *field = (char *)config + key->field;
	json_t *member;

	if (count_items(value) > LIST_ITEMS_MAX)
		return fail(err, "it has more than the limit of %d items; remove some",
			    LIST_ITEMS_MAX);
	if (key->parse == add_registry)
		config->policy.registries_file = item->file;
	if (key->shape == LIST_REPLACED)
		*(struct words *)field = (struct words){ 0 };
	if (key->shape != OBJECT)
		return apply_items(key, value, item, field, err);
	if (!json_is_object(value))
		return fail(err, "expected an object, as in {\"NAME\": \"VALUE\"}");
	json_object_foreach (value, item->name, member)
		if (apply_items(key, member, item, field, err) < 0)
			return -1;
	return 0;
}

static int refuse_key(const char *name, struct error *err)
{
	struct words known = { 0 };

	array_each (key, keys)
		list_add(&known, key->name);

	const char *nearest = text_nearest(name, &known);

	/* This suggests "default_memory" for "memory", or "aliases" for "image_aliases". */
	list_each (key, &known)
		if (!nearest && *name && (strcasestr(*key, name) || strcasestr(name, *key)))
			nearest = *key;
	return fail(err, "unknown key '%s'; %s", name,
		    nearest ? format("did you mean '%s'?", nearest)
			    : format("the keys are %s", text_join(&known, ", ")));
}

static int apply_member(const char *name, json_t *value, struct item *item, struct config *config,
			struct error *err)
{
	if (strcasecmp(name, "version") == 0)
		return json_integer_value(value) == CONFIG_VERSION
			       ? 0
			       : fail(err, "this berth reads version %d only", CONFIG_VERSION);
	array_each (key, keys)
		if (strcasecmp(name, key->name) == 0)
			return apply_key(key, value, item, config, err) < 0
				       ? fail_within(err, "%s", name)
				       : 0;
	return refuse_key(name, err);
}

enum reading { IF_PRESENT, REQUIRED, ONLY_POLICY };

static bool is_policy_key(const char *name)
{
	return !strcasecmp(name, "trusted_keys") || !strcasecmp(name, "allowed_registries") ||
	       !strcasecmp(name, "require_signature");
}

static int read_file(const struct user *user, const char *path, enum reading reading,
		     struct config *config, struct error *err)
{
	json_t *document, *value;
	const char *name;
	char *text;

	if (user_text_read(path, MIB, &text, err) < 0)
		return reading != REQUIRED && (err->number == ENOENT || err->number == EACCES ||
					       err->number == ENOTDIR)
			       ? 0
			       : fail_within(err, "config");
	if (reading != ONLY_POLICY)
		list_add(&config->files, path_absolute(path));
	if (!equal(path, CONFIG_SITE_FILE))
		list_add(&config->own_files, path_absolute(path));
	if (!*text_trimmed(text))
		return 0;
	if (!(document = json_parse_text(text, err)))
		return fail_within(err, "config %s", path);
	if (!json_is_object(document))
		return fail(err, "config %s: expected one JSON object, in braces", path);
	json_object_foreach (document, name, value) {
		struct item item = {
			.user = user, .file = path, .source = text, .key = find_key(text, name)
		};

		if ((reading != ONLY_POLICY || is_policy_key(name)) &&
		    apply_member(name, value, &item, config, err) < 0)
			return fail_within(err, "config %s, line %u", path, line_of(&item));
	}
	return 0;
}

static void override(const char **path, const char *name)
{
	if (getenv_filled(name))
		*path = path_absolute(getenv_filled(name));
}

/* The variable is a list separated by colons, unless its whole value names one directory. */
static void override_list(struct words *paths, const char *name)
{
	const char *value = getenv_filled(name);

	if (!value)
		return;

	struct words places =
		text_split(value, strchr(value, ':') && is_directory(AT_FDCWD, value) ? 0 : ':');

	*paths = (struct words){ 0 };
	list_each (place, &places)
		if (**place)
			list_add(paths, path_absolute(*place));
}

void config_apply_variables(struct config *config)
{
	override(&config->cache, "BERTH_CACHE");
	override(&config->scratch, "BERTH_SCRATCH");
	override_list(&config->datasets, "BERTH_DATASETS");
	override_list(&config->library, "BERTH_LIBRARY");
	if (!config->ca_file)
		override(&config->ca_file, "SSL_CERT_FILE");
}

const char *config_resolve_alias(const struct config *config, const char *image)
{
	const char *meant = words_value(&config->aliases, image);

	return meant ? meant : image;
}

/* Returns NULL if the user has no home. It is not below state/berth, which berth shell mounts. */
static const char *default_history(const struct user *user)
{
	const char *state = getenv_filled("XDG_STATE_HOME");

	if (state && *state == '/')
		return path_normal(state, "berth-jobs");
	return user->host_home ? path_normal(user->host_home, ".local/state/berth-jobs") : NULL;
}

/* A user's file may make a rule that the site does not, but it cannot change one of the site's. */
static int keep_site_policy(const struct image_policy *site, struct image_policy *policy,
			    struct error *err)
{
	if (site->registries_file) {
		policy->registries_file = site->registries_file;
		policy->allowed_registries = site->allowed_registries;
	}
	if (site->signature_file)
		policy->trusted_keys = site->trusted_keys;
	if (policy->signature_file && !policy->trusted_keys.count)
		return fail(err,
			    "config %s: require_signature is true, and no key is trusted; list the "
			    "public keys in trusted_keys",
			    policy->signature_file);
	return 0;
}

static int read_files(const struct user *user, struct config *config, struct error *err)
{
	const char *home = user->host_home, *only = getenv_filled("BERTH_CONFIG");
	const char *own = only ? only : home ? path_join(home, USER_FILE) : NULL;

	if (read_file(user, CONFIG_SITE_FILE, only ? ONLY_POLICY : IF_PRESENT, config, err) < 0)
		return -1;

	const struct image_policy site = config->policy;

	if (own && read_file(user, own, only ? REQUIRED : IF_PRESENT, config, err) < 0)
		return -1;
	return keep_site_policy(&site, &config->policy, err);
}

int config_load(const struct user *user, struct config *config, struct error *err)
{
	*config =
		(struct config){ .cache = format("/var/tmp/berth-%u", user->identity.uid),
				 .shared_cache = "/var/cache/berth",
				 .datasets = words_of("/nfs/datasets"),
				 .home_paths = text_split(".cache/huggingface/ .cache/torch/", ' '),
				 .cdi_directories = text_split("/etc/cdi /var/run/cdi", ' '),
				 .stall_seconds = DEFAULT_STALL_SECONDS,
				 .idle_gpu_seconds = 600,
				 .history = default_history(user),
				 .history_limit = 200 * MIB,
				 .keep_history = true,
				 .make_cgroups = true,
				 .keep_results = true };
	list_add(&config->library, path_join(user->identity.home, ".local/share/berth"));
	if (read_files(user, config, err) < 0)
		return -1;
	config_apply_variables(config);
	words_append(&config->home_paths, &config->extra_home_paths);
	list_each (library, &config->site_library)
		if (!words_contain(&config->library, *library))
			list_add(&config->library, *library);
	return 0;
}
