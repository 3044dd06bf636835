#include "launcher/apptainer/view.h"

#include <stdlib.h>

#include "launcher/apptainer/action.h"
#include "launcher/apptainer/binds.h"
#include "launcher/apptainer/flags.h"
#include "launcher/image/image.h"
#include "launcher/planning/binds.h"
#include "launcher/planning/overlays.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/state/scratch_layout.h"

#define ORIGIN origin_of(ORIGIN_APPTAINER, "Apptainer's default")
#define NEVER_BOUND                                                                                \
	"/ /etc /bin /mnt /usr /var /opt /sbin /lib /lib64 /sys /sys/* /proc /proc/* /dev /dev/*"

static bool is_left_out(const struct action *action, const char *name)
{
	struct words names = flag_items(action->invocation, "no-mount");

	return words_contain(&names, name);
}

static int bind_host(struct plan *plan, const char *source, const char *target, bool read_only,
		     struct origin origin, struct error *err)
{
	struct mount mount = {
		MOUNT_BIND, source, target, origin, .read_only = read_only, .writable_parents = true
	};

	return view_add_host(&plan->mounts, mount, err) < 0
		       ? fail_within(err, "%s", origin_text(origin))
		       : 0;
}

/* Mounts an empty directory, which is thrown away unless --workdir keeps it. */
static int plan_empty(const struct action *action, struct plan *plan, const char *name,
		      const char *target, struct error *err)
{
	const char *workdir = flag_value(action->invocation, "workdir");
	const char *kept = workdir ? path_join(workdir, name) : NULL;

	if (!kept) {
		view_add(&plan->mounts,
			 (struct mount){
				 MOUNT_SCRATCH, text_replace(name, "/", "%"), target,
				 .origin = origin_of(ORIGIN_OPTION, "--contain or --scratch") });
		return 0;
	}
	if (make_directories(AT_FDCWD, kept, 0755) < 0)
		return fail_errno(err, "--workdir: make %s", kept);
	return bind_host(plan, kept, target, false, origin_of(ORIGIN_OPTION, "--workdir"), err);
}

/* A job numbers its GPUs by the nodes that it has, so a job with GPUs gets berth's own /dev. */
static void plan_system(const struct action *action, bool has_gpu, struct plan *plan)
{
	static const struct {
		const char *name, *target;
	} optional[] = { { "proc", "/proc" },
			 { "sys", "/sys" },
			 { "dev", "/dev" },
			 { "bind-paths", "/etc/hosts" },
			 { "bind-paths", "/etc/localtime" } };

	if (!action->contain && !has_gpu) {
		view_remove(&plan->mounts, "/dev");
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_BIND, "/dev", "/dev", .origin = ORIGIN });
	}
	array_each (row, optional)
		if (is_left_out(action, row->name))
			view_remove(&plan->mounts, row->target);
	if (is_left_out(action, "devpts") && action->contain)
		view_remove(&plan->mounts, "/dev/pts");
	if (plan->hostname)
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_FILE, format("%s\n", plan->hostname),
					 "/etc/hostname", origin_of(ORIGIN_OPTION, "--hostname"),
					 .size = strlen(plan->hostname) + 1 });
}

static int plan_temporary(const struct action *action, struct plan *plan, struct error *err)
{
	struct words scratch = flag_items(action->invocation, "scratch");
	struct error ignored;

	if (!is_left_out(action, "tmp") && !action->contain) {
		bind_host(plan, "/tmp", "/tmp", false, ORIGIN, &ignored);
		bind_host(plan, "/var/tmp", "/var/tmp", false, ORIGIN, &ignored);
	} else if (!is_left_out(action, "tmp") &&
		   (plan_empty(action, plan, SCRATCH_TMP, "/tmp", err) < 0 ||
		    plan_empty(action, plan, "var_tmp", "/var/tmp", err) < 0)) {
		return -1;
	}
	list_each (path, &scratch)
		if (plan_empty(action, plan, format("scratch%s", path_normal("/", *path)),
			       path_normal("/", *path), err) < 0)
			return -1;
	return 0;
}

static int plan_home(const struct action *action, struct plan *plan, struct error *err)
{
	const char *home = plan->identity.home;

	if (flag_is_on(action->invocation, "no-home") || is_left_out(action, "home") ||
	    equal(home, "/"))
		return 0;
	if (action->contain && !action->home_is_given)
		return plan_empty(action, plan, SCRATCH_HOME, home, err);
	if (bind_host(plan, action->home_source, home, false,
		      origin_of(ORIGIN_APPTAINER, "the home"), err) < 0)
		say("%s; the job goes without it", err->text);
	return 0;
}

static int plan_image_bind(const struct personality_inputs *in, struct plan *plan,
			   const struct bind *bind, struct error *err)
{
	const char *path = path_absolute(bind->source);

	if (check_squashfs(path, "it is not a squashfs; make one with mksquashfs DIR FILE", err) <
	    0)
		return fail_within(err, "--bind %s", bind->source);
	if (in->use_fuse) {
		view_add_pack(plan, (struct pack){ .path = path },
			      (struct mount){ .source = bind->inside_image + 1,
					      .target = bind->target,
					      .origin = origin_of(ORIGIN_OPTION, "--bind") });
		return 0;
	}

	const char *tree = image_unpack(path, &in->context->config, err);

	return tree ? bind_host(plan, path_join(tree, bind->inside_image + 1), bind->target, true,
				origin_of(ORIGIN_OPTION, "--bind"), err)
		    : -1;
}

/* Of two binds with one destination, the first counts. */
static int plan_binds(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct action *action = in->settings;
	struct words taken = { 0 };

	list_each (bind, &action->binds) {
		if (words_contain(&taken, bind->target)) {
			say("%s is the destination of an earlier bind, so %s is left out",
			    bind->target, bind->source);
			continue;
		}
		list_add(&taken, bind->target);
		if (bind->inside_image
			    ? plan_image_bind(in, plan, bind, err) < 0
			    : bind_host(plan, bind->source, bind->target, bind->read_only,
					origin_of(ORIGIN_OPTION, "--bind"), err) < 0)
			return -1;
	}
	return 0;
}

/* Returns the shell's name for the directory, which may pass through a symlink. */
static const char *current_directory(const char *workdir)
{
	const char *named = getenv_filled("PWD"),
		   *real = named && *named == '/' ? path_real(named) : NULL;

	return real && equal(real, workdir) ? path_normal("/", named) : workdir;
}

static int plan_directory(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct action *action = in->settings;
	const char *chosen = action_chosen_directory(action),
		   *here = current_directory(in->project->workdir);
	const char *unseen = view_unseen(&plan->mounts, here);

	plan->directory = chosen	    ? path_normal("/", chosen)
			  : action->contain ? plan->identity.home
					    : here;
	if (!chosen)
		words_add(&plan->other_directories, plan->identity.home, "/");
	if (action->contain || is_left_out(action, "cwd") || text_matches(here, NEVER_BOUND) ||
	    !unseen)
		return 0;
	return bind_host(plan, in->project->workdir, unseen, false,
			 origin_of(ORIGIN_APPTAINER, "the current directory"), err);
}

int action_plan_view(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct action *action = in->settings;
	const struct words *left_out = &in->request->options.mounts.no_mounts;
	bool is_instance = in->request->detach.is_detached;

	plan->hostname = flag_value(action->invocation, "hostname");
	/* Open OnDemand looks for the init process by this name. */
	plan->init_name = is_instance || !(flag_is_on(action->invocation, "no-init") ||
					   flag_is_on(action->invocation, "compat"))
				  ? "appinit"
				  : NULL;
	plan->outlives_command = is_instance;
	/* Ranks share a root only if no rank could notice the sharing. */
	if (action->contain || !plan->root.read_only || flag_value(action->invocation, "scratch"))
		plan->step.name = NULL;
	plan_system(action, in->request->policy.devices.kinds, plan);
	if (plan_temporary(action, plan, err) < 0 ||
	    (!action->contain && !is_left_out(action, "bind-paths") &&
	     plan_configured_binds(&in->context->config.binds, left_out, in->servers, &plan->mounts,
				   err) < 0))
		return -1;

	list_each (path, left_out)
		view_remove(&plan->mounts, *path);
	return plan_home(action, plan, err) < 0 || plan_binds(in, plan, err) < 0
		       ? -1
		       : plan_directory(in, plan, err);
}
