#include "launcher/planning/binds.h"

#include <stdlib.h>
#include <strings.h>

#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* A colon in a path is written \:, except in a single path that exists as it was typed. */
static struct words split_bind(const char *spec)
{
	struct words pieces = text_split(spec, ':'), parts = { 0 };

	if (pieces.count > 1 && *pieces.items[1] && *pieces.items[1] != '/' &&
	    file_exists(AT_FDCWD, spec))
		return words_of(spec);
	list_each (piece, &pieces) {
		const char **last = parts.count ? &parts.items[parts.count - 1] : NULL;

		if (last && ends_with(*last, "\\"))
			*last = format("%.*s:%s", (int)strlen(*last) - 1, *last, *piece);
		else
			list_add(&parts, *piece);
	}
	return parts;
}

int parse_bind(const char *spec, struct origin origin, struct mount *mount, struct error *err)
{
	struct words parts = split_bind(spec);
	const char *mode = parts.count > 2 ? parts.items[2] : "rw";

	if (!parts.count || parts.count > 3 || !*parts.items[0])
		return fail(err, "expected SRC[:DST[:ro|rw]], with one bind to each --bind, and "
				 "\\: for a colon in a path");
	if (strcasecmp(mode, "ro") != 0 && strcasecmp(mode, "rw") != 0)
		return fail(err, "'%s' is neither ro nor rw", mode);

	const char *source = parts.items[0];
	const char *target =
		parts.count > 1 && *parts.items[1] ? parts.items[1] : path_absolute(source);

	if (text_matches(target, "ro rw"))
		return fail(err, "the mode comes third; write %s::%s", source, target);
	if (*target != '/')
		return fail(err, "the destination must be an absolute path");

	const char *in_pod = view_node_path_in_pod(source);

	*mount = (struct mount){ MOUNT_BIND, file_exists(AT_FDCWD, in_pod) ? in_pod : source,
				 path_normal("/", target), origin,
				 .read_only = strcasecmp(mode, "ro") == 0 };
	return equal(mount->target, "/")
		       ? fail(err, "a bind on / would hide the image; choose another destination")
		       : 0;
}

/* Returns 1 if the bind only repeats the working directory or an earlier --bind. */
static int check_clash(const struct mounts *mounts, const struct mount *bind, struct error *err)
{
	const struct mount *other = view_holder(mounts, bind->target);
	const char *source = path_real(bind->source);

	if (!source || !other || !equal(other->target, bind->target) ||
	    (other->origin.kind != ORIGIN_WORKDIR && other->origin.kind != ORIGIN_BIND_OPTION))
		return 0;
	if (!equal(source, other->source))
		return fail(err, "%s is already the place of %s; choose another destination",
			    bind->target, origin_text(other->origin));
	return other->read_only == bind->read_only;
}

static int plan_bind(const char *spec, struct mounts *mounts, struct error *err)
{
	const struct origin origin = { ORIGIN_BIND_OPTION, spec };
	struct mount mount;
	int result = parse_bind(spec, origin, &mount, err);

	if (result == 0)
		result = check_clash(mounts, &mount, err);
	if (result == 0 && view_add_host(mounts, mount, err) < 0)
		result = fail_advice(err, strchr(spec, ',') ? "give each bind a --bind of its own"
							    : "check the source's path");
	return result < 0 ? fail_within(err, "%s", origin_text(origin)) : 0;
}

int plan_bind_options(const struct words *specs, struct mounts *mounts, struct error *err)
{
	list_each (spec, specs)
		if (plan_bind(*spec, mounts, err) < 0)
			return -1;
	return 0;
}

int parse_configured_bind(const struct setting *bind, struct mount *mount, struct error *err)
{
	if (parse_bind(bind->text, origin_of(ORIGIN_CONFIG_FILE, bind->file), mount, err) < 0)
		return fail_within(err, "config %s, line %u: binds: %s", bind->file, bind->line,
				   bind->text);
	return 0;
}

void plan_dead_bind(const struct mount *bind, const char *outage, struct mounts *mounts)
{
	say_error("the job goes without %s, as %s; a job that has to wait for it takes --bind %s",
		  bind->target, outage, bind->source);
	view_add(mounts, (struct mount){ MOUNT_TMPFS, .target = bind->target,
					 .origin = bind->origin, .read_only = true,
					 .is_unlistable = true, .unless_in_image = true });
}

int plan_configured_binds(const struct settings *binds, const struct words *left_out,
			  struct servers *servers, struct mounts *mounts, struct error *err)
{
	struct mounts wanted = { 0 };
	struct words sources = { 0 };
	struct mount parsed;

	list_each (bind, binds) {
		if (parse_configured_bind(bind, &parsed, err) < 0)
			return -1;
		if (words_contain(left_out, parsed.target))
			continue;
		list_add(&wanted, parsed);
		list_add(&sources, parsed.source);
	}
	servers_probe(servers, &sources);
	list_each (bind, &wanted) {
		const char *outage = servers_outage(servers, bind->source);

		if (outage)
			plan_dead_bind(bind, outage, mounts);
		else if (view_add_host(mounts, *bind, err) < 0)
			say_detail("a bind of %s is passed over: %s", origin_text(bind->origin),
				   err->text);
	}
	return 0;
}

void plan_workdir_alias(const char *typed, const char *workdir, struct plan *plan)
{
	const char *pwd = getenv("PWD");
	const char *alias = path_normal(pwd && *pwd == '/' ? pwd : "/", typed ? typed : ".");
	const char *real = equal(alias, workdir) ? NULL : path_real(alias);
	const char *unseen =
		real && equal(real, workdir) ? view_unseen(&plan->mounts, alias) : NULL;

	if (unseen && !would_hide_image(unseen) && !view_holds_mounts(&plan->mounts, unseen))
		view_add(&plan->mounts, (struct mount){ MOUNT_LINK, plan->directory, unseen,
							.origin = origin_of(ORIGIN_WORKDIR) });
}

int check_left_out(const struct words *left_out, const struct mounts *mounts, struct error *err)
{
	list_each (mount, mounts)
		if (mount->kind != MOUNT_PLACEHOLDER && words_contain(left_out, mount->target))
			return fail(
				err,
				"--no-mount %s: that is there for %s; only /datasets, an entry of "
				"home_paths and a bind from the config can be left out",
				mount->target, origin_text(mount->origin));
	return 0;
}
