#include "launcher/build/recipe_check.h"

#include "images/index/name.h"
#include "launcher/build/host_source.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/root.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static int check_source(const struct build *build, const char *source, struct error *err)
{
	auto_close int top = open(build->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (strpbrk(source, "*?[") || root_stat(top, path_normal("/", source), &status) == 0)
		return 0;
	error_set_errno(err, "%s in %s", source, build->directory);
	return fail_advice(err,
			   "check the path, which starts at that directory and cannot leave it, "
			   "not even through a link");
}

static int check_mount(const struct build *build, const struct step_mount *mount, struct error *err)
{
	if (mount->kind == STEP_MOUNT_BIND && !mount->from_stage)
		return check_source(build, mount->source, err);
	if (mount->kind == STEP_MOUNT_SECRET && mount->is_required &&
	    !secrets_find(&build->secrets, mount->id))
		return fail(err, "it needs the secret %s; give --secret id=%s,src=FILE", mount->id,
			    mount->id);
	if (mount->kind == STEP_MOUNT_SSH && mount->is_required && !build->options->ssh)
		return fail(err, "it needs an SSH agent; give --ssh default");
	return 0;
}

static int check_step(const struct build *build, const struct build_step *step, struct error *err)
{
	struct build_action found;

	list_each (action, &step->actions)
		if (action->kind == ACTION_COPY && !action->from_stage &&
		    !host_source_is_late(step, action) &&
		    host_source_find(step, action, NULL, &found, err) < 0)
			return fail_within(err, "%s", action->origin);
	if (step->sources.count > 1 && words_contain(&step->sources, "#"))
		return fail(err,
			    "%s: # starts a comment only at the start of a line; move the comment "
			    "there",
			    step->origin);
	list_each (source, &step->sources)
		if (!step->from_stage && !(step->is_add && step_source_is_url(*source)) &&
		    check_source(build, *source, err) < 0)
			return fail_within(err, "%s", step->origin);
	list_each (mount, &step->mounts)
		if (check_mount(build, mount, err) < 0)
			return fail_within(err, "%s", step->origin);
	return 0;
}

int recipe_check(const struct bases *bases, const struct recipe *recipe, struct error *err)
{
	const struct build *build = bases->build;
	struct image_name name;

	list_each (stage, recipe) {
		if (bases->are_for_definition && stage->base &&
		    image_name_parse(bases_image_word(bases, stage->base),
				     build->context->config.default_registry, NULL, &name, err) < 0)
			return fail_within(err, "%s", stage->origin);
		list_each (notice, &stage->notices)
			say("%s", *notice);
		list_each (step, &stage->steps)
			if (check_step(build, step, err) < 0)
				return -1;
	}
	return 0;
}

static const char *base_of(const struct recipe *recipe, const struct build_stage *stage)
{
	const char *earlier = stage->base_stage ? recipe->items[stage->base_stage - 1].name : NULL;

	return earlier ? earlier : stage->base ? stage->base : "scratch";
}

static json_t *describe(const struct recipe *recipe, const struct build_stage *stage)
{
	json_t *steps = json_array();

	list_each (step, &stage->steps)
		json_array_append_new(steps,
				      json_pack("{so so}", "origin", json_from_text(step->origin),
						"text", json_from_text(step->text)));
	return json_pack("{so so so so}", "origin", json_from_text(stage->origin), "name",
			 json_from_text(stage->name), "base",
			 json_from_text(base_of(recipe, stage)), "steps", steps);
}

void recipe_print(const struct recipe *recipe, bool as_json)
{
	json_t *stages = json_permanent(json_array());

	list_each (stage, recipe) {
		json_array_append_new(stages, describe(recipe, stage));
		if (as_json)
			continue;
		puts(text_printable(format("%s: FROM %s%s%s", stage->origin, base_of(recipe, stage),
					   stage->name ? " AS " : "",
					   stage->name ? stage->name : "")));
		list_each (step, &stage->steps)
			puts(text_printable(
				format("%s: %s", step->origin, text_before(step->text, "\n"))));
	}
	if (as_json)
		json_print(json_permanent(json_pack("{sO}", "stages", stages)));
}
