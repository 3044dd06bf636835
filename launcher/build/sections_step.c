#include "launcher/build/sections_step.h"

#include "launcher/build/host_personality.h"
#include "launcher/build/host_source.h"
#include "launcher/build/step_job.h"
#include "launcher/planning/native.h"
#include "launcher/recipes/labels.h"
#include "launcher/request/modes.h"
#include "runtime/base/copy.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/command/copy_ops.h"

/* A directory in the workspace, for files that are being copied into or out of the root. */
#define STAGING "/.berth-build"

struct sections_run {
	const struct step_inputs *in;
	struct workspace workspace;
	struct copy_ops copy_ops; /* pending until the next job */
};

static const char *in_workspace(const struct sections_run *self, const char *path)
{
	return format("%s%s", self->workspace.path, path);
}

/* The /tmp of %pre and %setup. Where there are several stages, it has to outlive a workspace. */
static const char *scripts_tmp_of(const struct sections_run *self)
{
	return self->in->is_in_last_stage && !self->in->step->earlier_scripts.exist
		       ? in_workspace(self, "/tmp")
		       : path_join(self->in->build->temporary, "tmp");
}

/* A step without such a script may be cached, so it must not see what earlier ones have left. */
static const char *tmp_of(const struct sections_run *self)
{
	list_each (action, &self->in->step->actions)
		if (action->kind == ACTION_RUN_ON_HOST)
			return scripts_tmp_of(self);
	return in_workspace(self, "/tmp");
}

static const char *slot_of(const struct sections_run *self, const struct build_action *action)
{
	return format(STAGING "/step-%td", action - self->in->step->actions.items + 1);
}

/* The last stage's /tmp is not saved. An earlier stage's is, as a later stage may copy from it. */
static struct request request_on(const struct sections_run *self, const json_t *stage,
				 bool writes_staging)
{
	const struct origin origin = origin_of(ORIGIN_FEATURE, "the build");
	struct request request = step_job_request(self->in->build, stage);
	struct view_policy *view = &request.policy.view;

	view->binds = (struct mounts){ 0 };
	view->no_tmp = true;
	list_add(&view->binds, { MOUNT_BIND, in_workspace(self, STAGING), STAGING, origin,
				 .read_only = !writes_staging });
	if (stage == self->in->stage && self->in->is_in_last_stage)
		list_add(&view->binds, { MOUNT_BIND, tmp_of(self), "/tmp", .origin = origin });
	return stage == self->in->stage ? request_for_saving(request, self->workspace.path)
					: request;
}

/* This job sees nothing of the host, so that it reads and writes only the image's files. */
static int run_copy_ops(const struct sections_run *self, const json_t *stage,
			struct copy_ops copy_ops, struct error *err)
{
	struct request request = request_on(self, stage, true);

	request.copy_ops = copy_ops;
	request.options.mounts.binds = request.options.datasets = (struct words){ 0 };
	request.options.devices = (struct device_options){ 0 };
	request.policy.devices =
		(struct device_policy){ .only_if_asked = true, .keeps_root_clean = true };
	request.policy.view.no_system_mounts = true;
	return copy_ops.count
		       ? step_job_run(&(struct step_job){ self->in->build, stage, &request,
							  .personality = &native_personality },
				      err)
		       : 0;
}

static int flush_copy_ops(struct sections_run *self, struct error *err)
{
	struct copy_ops copy_ops = self->copy_ops;

	self->copy_ops = (struct copy_ops){ 0 };
	return run_copy_ops(self, self->in->stage, copy_ops, err);
}

static const char *destination_of(const struct build_action *action)
{
	bool is_contents = text_matches(format("%s/", action->source),
					"// ./ .// ../ ..// */./ */.// */../ */..//");
	const char *top = action->top ? action->top : "";

	if (!action->destination)
		return format("%s/", top);
	return format("%s%s%s", top, path_normal("/", action->destination),
		      is_contents || ends_with(action->destination, "/") ? "/" : "");
}

/* Files go through the staging directory, so that links are followed in the right root. */
static struct copy_op copy_to_staging(const struct build_action *action, const char *slot)
{
	return (struct copy_op){ action->source, format("%s/", slot),
				 .keeps_paths = !action->destination,
				 .origin = origin_of(ORIGIN_RECIPE, action->origin) };
}

static int copy_from_stage(const struct sections_run *self, const struct build_action *action,
			   struct error *err)
{
	const char *slot = slot_of(self, action);
	struct copy_ops outward = { 0 };

	list_add(&outward, copy_to_staging(action, slot));
	if (run_copy_ops(self, self->in->earlier[action->from_stage], outward, err) < 0)
		return -1;
	/* A copy of the whole root contains the staging directory. */
	tree_remove(AT_FDCWD, in_workspace(self, format("%s" STAGING, slot)));
	return 0;
}

/* As under Apptainer, %setup starts in the current directory. */
static int run_on_host(const struct sections_run *self, const struct build_action *action,
		       struct request request, struct error *err)
{
	const struct build *build = self->in->build;
	struct host_settings settings = { request.policy.view.binds,
					  .root_has_devices = action->kind == ACTION_BOOTSTRAP,
					  .mount_points = &(struct words){ 0 } };
	const struct personality personality = host_personality(&settings);

	list_add(&settings.mounts, { MOUNT_BIND, tmp_of(self), "/tmp",
				     .origin = origin_of(ORIGIN_FEATURE, "the build") });
	list_each (path, &action->host_paths)
		list_add(&settings.directories, path_normal("/", *path));
	if (action->kind == ACTION_RUN_ON_HOST) {
		words_add(&settings.directories, path_real(build->directory), path_real("."));
		request.policy.view.directory = path_real(".") ? path_real(".") : "/";
	}
	if (action->kind == ACTION_RUN_ON_HOST && !request.options.mounts.binds.count &&
	    text_matches(action->text, "*$HOME* *${HOME}* *~/*"))
		say("%s names your home, of which it sees only the recipe's directory and the "
		    "current one; add --bind for any other file there",
		    action->origin);
	request.options.devices = (struct device_options){ 0 };
	request.policy.devices.kinds = NULL;

	int result =
		step_job_run(&(struct step_job){ build, self->in->stage, &request, &personality,
						 action->origin, .offers_shell = true },
			     err);

	host_settings_clean_up(&settings);
	if (result < 0 && action->kind == ACTION_RUN_ON_HOST)
		error_append(err, "it can write only to $APPTAINER_ROOTFS and /tmp, and for files "
				  "outside the recipe's directory it needs --bind");
	return result;
}

static bool is_script(const struct build_action *action)
{
	return action->interpreter.count;
}

static int run_script(struct sections_run *self, const struct build_action *action,
		      struct error *err)
{
	const struct build *build = self->in->build;
	struct request request = request_on(self, self->in->stage, false);
	struct words variables = { 0 };

	words_append(&variables, &self->in->step->variables);
	words_append(&variables, &request.options.environment.env);
	request.options.environment.env = variables;
	words_append(&request.command, &action->interpreter);
	list_add(&request.command, slot_of(self, action));
	list_each (bind, &build->base->policy.view.binds)
		list_add(&request.policy.view.binds, *bind);
	if (flush_copy_ops(self, err) < 0)
		return -1;
	if (action->kind != ACTION_RUN)
		return run_on_host(self, action, request, err);
	return step_job_run(&(struct step_job){ build, self->in->stage, &request,
						&native_personality, action->origin,
						.offers_shell = true },
			    err);
}

/* Returns the destination in the image, or NULL. */
static const char *stage_from_host(const struct sections_run *self,
				   const struct build_action *action, struct error *err)
{
	struct build_action found;

	if (host_source_find(self->in->step, action, scripts_tmp_of(self), &found, err) < 0)
		return NULL;

	const struct copy_op copy =
		copy_to_staging(&found, in_workspace(self, slot_of(self, action)));

	if (copy_op_run(&copy, COPY_TARGETS, err) == 0)
		return destination_of(&found);
	if (err->number == ENOENT)
		error_append(err,
			     "links are followed on the host, so check that each one in %s leads "
			     "to a file there",
			     action->source);
	return NULL;
}

static int perform_copy(struct sections_run *self, const struct build_action *action,
			struct error *err)
{
	if (host_source_check_links(self->in->step, action, scripts_tmp_of(self), err) < 0)
		return fail_within(err, "%s", action->origin);

	const char *destination = host_source_is_late(self->in->step, action)
					  ? stage_from_host(self, action, err)
					  : destination_of(action);

	if (!destination)
		return fail_within(err, "%s", action->origin);
	list_add(&self->copy_ops, { slot_of(self, action), destination, .whole = true,
				    .origin = origin_of(ORIGIN_RECIPE, action->origin) });
	return action->from_stage ? copy_from_stage(self, action, err) : 0;
}

static int perform(struct sections_run *self, const struct build_action *action, struct error *err)
{
	const char *slot = slot_of(self, action), *on_host = in_workspace(self, slot);
	const struct origin origin = origin_of(ORIGIN_RECIPE, action->origin);

	if (action->kind == ACTION_COPY)
		return perform_copy(self, action, err);
	if (action->kind == ACTION_DIRECTORY) {
		list_add(&self->copy_ops,
			 { slot, action->destination, .whole = true, .origin = origin });
		return mkdir(on_host, 0700) < 0
			       ? fail_errno(err, "write to %s", self->workspace.path)
			       : 0;
	}
	if (file_write(AT_FDCWD, on_host, action->text, strlen(action->text), 0600) < 0 ||
	    chmod(on_host, action->mode | S_IRUSR) < 0)
		return fail_errno(err, "write to %s", self->workspace.path);
	if (is_script(action))
		return run_script(self, action, err);
	list_add(&self->copy_ops, { slot, action->destination,
				    .append = action->kind == ACTION_APPEND, .origin = origin });
	return 0;
}

/* The host's files are staged first, so that the key is of the very bytes that the step gets. */
static int stage_host_files(const struct sections_run *self, struct words *key, struct error *err)
{
	struct image_request wanted = step_request(self->in, 0);
	bool has_files = false;

	list_each (action, &self->in->step->actions) {
		if (action->kind != ACTION_COPY || action->from_stage ||
		    host_source_is_late(self->in->step, action))
			continue;
		/* An earlier stage's scripts have run, even if this step is found in the cache. */
		if (host_source_check_links(self->in->step, action, scripts_tmp_of(self), err) <
			    0 ||
		    !stage_from_host(self, action, err))
			return fail_within(err, "%s", action->origin);
		has_files = true;
	}
	if (!has_files || !key->count)
		return 0;
	wanted.step = (struct step_request){ .context = in_workspace(self, STAGING),
					     .sources = words_of("/"),
					     .destination = "/" };

	const char *digest =
		json_text_at(step_ask(self->in->build, "step-bind", &wanted, err), "digest");

	words_add(key, digest);
	return digest ? 0 : fail_within(err, "%s", self->in->step->origin);
}

static struct words key_of_actions(const struct step_inputs *in)
{
	struct words key = step_key(in, in->is_in_last_stage ? "last sections" : "sections");
	bool runs = false;

	list_each (action, &in->step->actions) {
		words_add(&key, format("action=%d %o", action->kind, action->mode), action->source,
			  action->top, action->destination, action->text,
			  action->from_stage ? stage_top(in->earlier[action->from_stage]) : NULL);
		words_append(&key, &action->interpreter);
		if (action->kind == ACTION_BOOTSTRAP)
			words_add(&key, getenv("GPG"));
		/* berth cannot tell whether what a script reads on the host has changed. */
		if (action->kind == ACTION_RUN_ON_HOST ||
		    (action->kind == ACTION_COPY && host_source_is_late(in->step, action)))
			return (struct words){ 0 };
		runs |= is_script(action);
	}
	if (runs)
		step_job_extend_key(in->build, &key);
	return key;
}

static int create_workspace(struct sections_run *self, struct error *err)
{
	if (workspace_create(self->in->build->context, &self->workspace, err) < 0)
		return -1;
	if (mkdir(in_workspace(self, STAGING), 0700) < 0)
		return fail_errno(err, "write to %s", self->workspace.path);

	const char *const directories[] = { tmp_of(self), scripts_tmp_of(self) };

	array_each (tmp, directories)
		if ((mkdir(*tmp, 0700) < 0 && errno != EEXIST) || chmod(*tmp, 01777) < 0)
			return fail_errno(err, "write to %s", path_parent(*tmp));
	return 0;
}

static json_t *perform_all(struct sections_run *self, struct error *err)
{
	json_t *labels = json_permanent(json_object()), *result;
	const char *labels_file = path_join(tmp_of(self), path_name(RECIPE_LABELS));
	struct bytes lines;

	list_each (action, &self->in->step->actions)
		if (perform(self, action, err) < 0)
			return NULL;
	if (flush_copy_ops(self, err) < 0 ||
	    !(result = step_job_commit(self->in, &self->workspace, err)))
		return NULL;
	if (file_read(AT_FDCWD, labels_file, MIB, &lines) == 0)
		recipe_add_labels(labels, lines.data);
	/* A later stage may get this /tmp, but not the labels. */
	unlink(labels_file);
	json_object_set(result, "labels", labels);
	return result;
}

static json_t *find_or_perform(struct sections_run *self, struct error *err)
{
	const struct step_inputs *in = self->in;
	struct words key = key_of_actions(in);

	if (create_workspace(self, err) < 0 || stage_host_files(self, &key, err) < 0)
		return NULL;

	json_t *result = step_find(in->build, &key);

	list_each (action, &in->step->actions)
		if (result && is_script(action))
			say("%s is unchanged, and is not run again without --no-cache",
			    action->origin);
	if (!result && (result = perform_all(self, err)))
		step_remember(in->build, &key, result);
	return result;
}

json_t *sections_step_run(const struct step_inputs *in, struct error *err)
{
	struct sections_run self = { in, .workspace.locked_dir.fd = -1 };
	json_t *result = find_or_perform(&self, err);

	workspace_discard(&self.workspace);
	return result;
}
