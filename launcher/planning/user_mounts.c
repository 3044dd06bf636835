/* The working directory, binds, the home and /tmp. */
#include "launcher/planning/planner.h"

#include <stdlib.h>
#include <strings.h>

#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/state/scratch.h"

int plan_workdir(struct planner *planner, struct error *err)
{
	const char *typed = planner->request.workdir ? planner->request.workdir : ".";
	struct plan *plan = &planner->plan;

	if (!(planner->workdir = path_real(typed)) ||
	    !is_directory(AT_FDCWD, format("%s/.", typed))) {
		error_set_errno(err, "the working directory %s", typed);
		return fail_advice(err, "name a directory that exists with --workdir");
	}
	plan->directory = planner->request.outlook.directory   ? planner->request.outlook.directory
			  : would_hide_image(planner->workdir) ? "/job"
							       : planner->workdir;
	return 0;
}

/* Scripts name the directory as the user does, which may be through a link, as in ~/scratch. */
static void plan_workdir_alias(struct planner *planner)
{
	const char *pwd = getenv("PWD"), *typed = planner->request.workdir;
	const char *alias = path_normal(pwd && *pwd == '/' ? pwd : "/", typed ? typed : ".");
	const char *real = equal(alias, planner->workdir) ? NULL : path_real(alias);
	struct plan *plan = &planner->plan;
	const char *unseen =
		real && equal(real, planner->workdir) ? view_unseen(&plan->mounts, alias) : NULL;

	if (unseen && !would_hide_image(unseen) && !view_holds_mounts(&plan->mounts, unseen))
		view_add(&plan->mounts, (struct mount){ MOUNT_LINK, plan->directory, unseen,
							.origin = origin_of(ORIGIN_WORKDIR) });
}

/* A colon in a path is written \: . In a lone path that exists, it needs no backslash. */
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

static int parse_bind(const char *spec, struct origin origin, struct mount *mount,
		      struct error *err)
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
	*mount = (struct mount){ MOUNT_BIND, source, path_normal("/", target), origin,
				 .read_only = strcasecmp(mode, "ro") == 0 };
	return equal(mount->target, "/")
		       ? fail(err, "a bind on / would hide the image; choose another destination")
		       : 0;
}

/* Returns 1 if it only repeats the working directory, or an earlier --bind. */
static int check_clash(const struct plan *plan, const struct mount *bind, struct error *err)
{
	const struct mount *other = view_holder(&plan->mounts, bind->target);
	const char *source = path_real(bind->source);

	if (!source || !other || !equal(other->target, bind->target) ||
	    (other->origin.kind != ORIGIN_WORKDIR && other->origin.kind != ORIGIN_BIND_OPTION))
		return 0;
	if (!equal(source, other->source))
		return fail(err, "%s is already the place of %s; choose another destination",
			    bind->target, origin_text(other->origin));
	return other->read_only == bind->read_only;
}

static int plan_bind(struct plan *plan, const char *spec, struct error *err)
{
	const struct origin origin = { ORIGIN_BIND_OPTION, spec };
	struct mount mount;
	int result = parse_bind(spec, origin, &mount, err);

	if (result == 0)
		result = check_clash(plan, &mount, err);
	if (result == 0 && view_add_host(&plan->mounts, mount, err) < 0)
		result = fail_advice(err, strchr(spec, ',') ? "give each bind a --bind of its own"
							    : "check the source's path");
	return result < 0 ? fail_within(err, "%s", origin_text(origin)) : 0;
}

int plan_parse_configured_bind(const struct setting *bind, struct mount *mount, struct error *err)
{
	if (parse_bind(bind->text, origin_of(ORIGIN_CONFIG_FILE, bind->file), mount, err) < 0)
		return fail_within(err, "config %s, line %u: binds: %s", bind->file, bind->line,
				   bind->text);
	return 0;
}

void plan_dead_bind(struct plan *plan, const struct mount *bind, const char *outage)
{
	say_error("the job goes without %s, as %s; a job that has to wait for it takes --bind %s",
		  bind->target, outage, bind->source);
	view_add(&plan->mounts, (struct mount){ MOUNT_TMPFS, .target = bind->target,
						.origin = bind->origin, .read_only = true,
						.is_unlistable = true, .unless_in_image = true });
}

/* One config serves nodes that differ, so a source that is not there is passed over. */
int plan_configured_binds(struct planner *planner, struct error *err)
{
	struct mounts mounts = { 0 };
	struct words sources = { 0 };
	struct mount parsed;

	list_each (bind, &planner->config.binds) {
		if (plan_parse_configured_bind(bind, &parsed, err) < 0)
			return -1;
		if (request_leaves_out(&planner->request, parsed.target))
			continue;
		list_add(&mounts, parsed);
		list_add(&sources, parsed.source);
	}
	servers_ask(&planner->servers, &sources);
	list_each (mount, &mounts) {
		const char *outage = servers_outage(&planner->servers, mount->source);

		if (outage)
			plan_dead_bind(&planner->plan, mount, outage);
		else if (view_add_host(&planner->plan.mounts, *mount, err) < 0)
			say_detail("a bind of %s is passed over: %s", origin_text(mount->origin),
				   err->text);
	}
	return 0;
}

static bool is_bound(const struct plan *plan, const char *path)
{
	const struct mount *holder = view_holder(&plan->mounts, path);

	return holder && holder->kind == MOUNT_BIND;
}

/* An entry may be a file, such as .netrc, so only one that ends in a slash is made beforehand. */
static void plan_home_path(struct planner *planner, const char *entry)
{
	struct plan *plan = &planner->plan;
	const char *home = plan->identity.home, *path = path_normal(home, entry);
	const struct mount bind = { MOUNT_BIND,
				    path,
				    path,
				    origin_of(ORIGIN_HOME_PATHS),
				    .keeps_image = true,
				    .writable_parents = true };
	struct error ignored;

	if (is_bound(plan, path) || request_leaves_out(&planner->request, path))
		return;

	bool is_there = view_add_host(&plan->mounts, bind, &ignored) == 0;

	if (!is_there && access(home, W_OK) < 0)
		return;
	list_add(&planner->home_paths, path);
	if (!is_there && ends_with(entry, "/") && !planner->request.dry_run &&
	    !planner->request.preflight && make_directories(AT_FDCWD, path, 0777) == 0)
		view_add_host(&plan->mounts, bind, &ignored);
}

static void plan_throw_away_home(struct planner *planner)
{
	struct plan *plan = &planner->plan;

	view_add(&plan->mounts,
		 (struct mount){ MOUNT_SCRATCH, SCRATCH_HOME, plan->identity.home,
				 .origin = origin_of(ORIGIN_FEATURE, "the home, thrown away"),
				 .keeps_image = true });
	planner->home_paths = (struct words){ 0 };
	list_each (entry, &planner->config.home_paths)
		if (planner->user.host_home)
			plan_home_path(planner, *entry);
}

static int plan_home(struct planner *planner, struct error *err)
{
	struct plan *plan = &planner->plan;
	const char *home = plan->identity.home,
		   *real = planner->user.host_home ? path_real(home) : NULL;
	struct mount mount = { MOUNT_BIND, home, home,
			       .origin = origin_of(ORIGIN_OPTION, "--home") };
	bool in_workdir = real && is_bound(plan, real) && path_below(real, plan->directory);

	if (is_bound(plan, home) && !view_unseen(&plan->mounts, home))
		return 0;
	if (!planner->request.real_home && !in_workdir) {
		plan_throw_away_home(planner);
		return 0;
	}
	mount.origin = in_workdir ? origin_of(ORIGIN_WORKDIR) : mount.origin;
	return view_add_host(&plan->mounts, mount, err) < 0 ? fail_within(err, "--home") : 0;
}

int plan_check_left_out(const struct planner *planner, struct error *err)
{
	list_each (mount, &planner->plan.mounts)
		if (mount->kind != MOUNT_PLACEHOLDER &&
		    request_leaves_out(&planner->request, mount->target))
			return fail(
				err,
				"--no-mount %s: that is there for %s; only /datasets, an entry of "
				"home_paths and a bind from the config can be left out",
				mount->target, origin_text(mount->origin));
	return 0;
}

int plan_user_mounts(struct planner *planner, struct error *err)
{
	const struct outlook *outlook = &planner->request.outlook;
	struct plan *plan = &planner->plan;

	view_add(&plan->mounts,
		 (struct mount){ MOUNT_SCRATCH, SCRATCH_TMP, "/tmp",
				 .origin = origin_of(ORIGIN_FEATURE, "berth, thrown away"),
				 .keeps_image = true });
	if (!outlook->no_site_binds && plan_configured_binds(planner, err) < 0)
		return -1;
	if (!outlook->no_workdir)
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_BIND, planner->workdir, plan->directory,
					 .origin = origin_of(ORIGIN_WORKDIR) });
	list_each (bind, &planner->request.own_binds)
		if (view_add_host(&plan->mounts, *bind, err) < 0)
			return fail_within(err, "%s", origin_text(bind->origin));
	list_each (spec, &planner->request.binds)
		if (plan_bind(plan, *spec, err) < 0)
			return -1;
	if (!outlook->no_home && plan_home(planner, err) < 0)
		return -1;
	if (!outlook->no_workdir)
		plan_workdir_alias(planner);
	return 0;
}
