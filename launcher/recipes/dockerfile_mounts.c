#include "launcher/recipes/dockerfile_mounts.h"

#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/account_file.h"
#include "runtime/base/csv.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { MOUNTS_MAX = 100 };

static const struct mount_type {
	const char *name, *keys;
	enum step_mount_kind kind;
} mount_types[] = {
	{ "bind", "type target source from ro rw", STEP_MOUNT_BIND },
	{ "cache", "type target id sharing mode uid gid ro rw", STEP_MOUNT_CACHE },
	{ "tmpfs", "type target size ro rw", STEP_MOUNT_TMPFS },
	{ "secret", "type target id source env required mode uid gid ro", STEP_MOUNT_SECRET },
	{ "ssh", "type target id required mode uid gid", STEP_MOUNT_SSH },
};

#define TRUE_WORDS "1 [Tt] [Tt]rue TRUE"
#define BOOLEANS TRUE_WORDS " 0 [Ff] [Ff]alse FALSE"

static const char *usual_key(const char *key)
{
	static const struct {
		const char *spellings, *key;
	} aliases[] = { { "dst destination", "target" },
			{ "src", "source" },
			{ "readonly", "ro" },
			{ "readwrite", "rw" } };

	array_each (alias, aliases)
		if (text_matches(key, alias->spellings))
			return alias->key;
	return key;
}

static int check_value(const char *key, const char *value, struct error *err)
{
	mode_t mode;

	if (text_matches(key, "ro rw required") && !text_matches(value, BOOLEANS))
		return fail(err, "%s=%s is neither true nor false; correct it", key, value);
	if (text_matches(key, "uid gid") && !account_parse_id(value, &(uint32_t){ 0 }))
		return fail(err, "%s=%s is no number; give the numeric id", key, value);
	if (equal(key, "mode") && !parse_octal_mode(value, &mode))
		return fail(err, "mode=%s is not octal; write it like 0400", value);
	if (equal(key, "sharing") &&
	    !text_matches(word_in_lower_case(value), "shared private locked"))
		return fail(err, "sharing=%s is unknown; use shared, private or locked", value);
	if (equal(key, "env") && (!*value || strchr(value, '=')))
		return fail(err, "env=%s is no name of a variable; correct it", value);
	return 0;
}

/* Gives the options as KEY=VALUE, expanded, and with the usual spelling of each key. */
static int read_options(const struct scope *scope, const char *text, struct words *options,
			struct error *err)
{
	struct words fields = csv_fields(text);

	list_each (field, &fields) {
		const char *key = usual_key(word_in_lower_case(text_before(*field, "=")));
		const char *sign = strchr(*field, '='), *value = "true";

		if (!sign && !text_matches(key, "ro rw required"))
			return fail(err, "'%s' has no value; write KEY=VALUE", *field);
		if ((sign && expand_word(scope, sign + 1, &value, err) < 0) ||
		    (!scope_leaves_open(scope, value) && check_value(key, value, err) < 0))
			return -1;
		list_add(options, format("%s=%s", key, value));
	}
	return 0;
}

/* Returns NULL if the option is missing or empty. */
static const char *option(const struct words *options, const char *key)
{
	const char *value = words_value(options, key);

	return value && *value ? value : NULL;
}

static int find_kind(const struct words *options, enum step_mount_kind *kind, struct error *err)
{
	const char *name = option(options, "type") ? option(options, "type") : "bind";

	array_each (type, mount_types) {
		if (!equal(word_in_lower_case(name), type->name))
			continue;
		list_each (pair, options)
			if (!text_matches(text_before(*pair, "="), type->keys))
				return fail(err, "--mount=type=%s does not support %s; it takes %s",
					    type->name, text_before(*pair, "="),
					    text_replace(type->keys, " ", ", "));
		*kind = type->kind;
		return 0;
	}
	return fail(err, "--mount=type=%s is unknown; use bind, cache, tmpfs, secret or ssh", name);
}

static void read_access(const struct words *options, struct step_mount *mount)
{
	const char *required = option(options, "required"), *mode = option(options, "mode");

	mount->is_writable = mount->kind == STEP_MOUNT_CACHE || mount->kind == STEP_MOUNT_TMPFS;
	list_each (pair, options)
		if (text_matches(*pair, "ro=* rw=*") && mount->kind != STEP_MOUNT_SECRET)
			mount->is_writable = text_matches(strchr(*pair, '=') + 1, TRUE_WORDS) ==
					     text_matches(*pair, "rw=*");
	mount->is_required = required && text_matches(required, TRUE_WORDS);
	if (!mode || !parse_octal_mode(mode, &mount->mode))
		mount->mode = mount->kind == STEP_MOUNT_SECRET	? 0400
			      : mount->kind == STEP_MOUNT_CACHE ? 0755
								: 0;
}

static int complete_bind(const struct stage_state *stage, const struct words *options,
			 struct step_mount *mount, struct error *err)
{
	const char *source = option(options, "source"), *from = option(options, "from");

	mount->source = path_normal("/", source ? source : "/");
	return from ? stage->finder->find(stage->finder, from, &mount->from_stage, err) : 0;
}

/* As with Docker, each owner has a cache of its own. */
static void complete_cache(const struct words *options, struct step_mount *mount)
{
	const char *uid = option(options, "uid"), *gid = option(options, "gid");
	const char *sharing = option(options, "sharing");

	mount->is_exclusive = sharing && !equal(word_in_lower_case(sharing), "shared");
	account_parse_id(uid ? uid : "0", &mount->uid);
	account_parse_id(gid ? gid : "0", &mount->gid);
	mount->id = mount->id ? mount->id : mount->target;
	if (mount->id && (uid || gid))
		mount->id = format("%s,%s:%s", mount->id, uid ? uid : "0", gid ? gid : "0");
}

static int complete_secret(const struct words *options, struct step_mount *mount, struct error *err)
{
	const char *source = option(options, "source");

	if (source && mount->id)
		return fail(err, "id and source both name the secret; remove one");
	if (!source && !mount->id && !mount->target)
		return fail(err, "the secret has no name; add id=NAME");
	if (!mount->id)
		mount->id = source ? source : path_name(mount->target);
	mount->variable = option(options, "env");
	if (!mount->target && !mount->variable)
		mount->target = path_normal("/run/secrets", path_name(mount->id));
	return 0;
}

static void complete_ssh(const struct build_step *step, struct step_mount *mount)
{
	unsigned earlier = 0;

	list_each (other, &step->mounts)
		earlier += other->kind == STEP_MOUNT_SSH;
	mount->id = mount->id ? mount->id : "default";
	if (!mount->target)
		mount->target = format("/run/buildkit/ssh_agent.%u", earlier);
}

static int read_mount(const struct stage_state *stage, const struct words *options,
		      struct build_step *step, struct error *err)
{
	struct step_mount mount = { .id = option(options, "id") };
	const char *target = option(options, "target");

	if (find_kind(options, &mount.kind, err) < 0 ||
	    (target && stage_path(stage, target, &mount.target, err) < 0) ||
	    (mount.kind == STEP_MOUNT_BIND && complete_bind(stage, options, &mount, err) < 0) ||
	    (mount.kind == STEP_MOUNT_SECRET && complete_secret(options, &mount, err) < 0))
		return -1;
	if (mount.kind == STEP_MOUNT_CACHE)
		complete_cache(options, &mount);
	if (mount.kind == STEP_MOUNT_SSH)
		complete_ssh(step, &mount);
	read_access(options, &mount);
	if (!mount.target && !mount.variable)
		return fail(err, "--mount has no target; add target=PATH");
	/* The working directory of a base that has not been read may be another. */
	if (target && mount.target && equal(mount.target, "/") &&
	    (*target == '/' || !stage->scope.is_partial))
		return fail(
			err,
			"the target of --mount is /, which would hide the image; choose another");
	list_add(&step->mounts, mount);
	return 0;
}

int step_add_mount(const struct stage_state *stage, const char *text, struct build_step *step,
		   struct error *err)
{
	struct words options = { 0 };

	if (step->mounts.count == MOUNTS_MAX)
		return fail(err, "there are more than %d mounts; split the RUN", MOUNTS_MAX);
	if (read_options(&stage->scope, text, &options, err) < 0)
		return fail_within(err, "--mount");
	if (option(&options, "type") && scope_leaves_open(&stage->scope, option(&options, "type")))
		return 0;
	return read_mount(stage, &options, step, err);
}
