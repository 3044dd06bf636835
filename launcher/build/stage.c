#include "launcher/build/stage.h"

#include "images/index/steps.h"
#include "launcher/build/copy_step.h"
#include "launcher/build/run_step.h"
#include "launcher/build/sections_step.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define STAGE_MAX (64 * MIB)
#define POLL_SECONDS 0.002

static const char *title_of(const struct recipe *recipe, size_t number,
			    const struct build_step *step)
{
	const struct build_stage *stage = &recipe->items[number - 1];
	const char *line = text_before(step->text, "\n"),
		   *name = recipe->count == 1 ? ""
			   : stage->name      ? format("%s ", stage->name)
					      : format("stage %zu, ", number);

	return format("[%s%td/%zu] %.100s%s", name, step - stage->steps.items + 1,
		      stage->steps.count, line,
		      strlen(line) > 100 || strlen(line) < strlen(step->text) ? "..." : "");
}

static json_t *run_step(const struct step_inputs *in, struct error *err)
{
	switch (in->step->kind) {
	case STEP_CONFIG:
		say("%s", in->title);
		return json_permanent(
			json_pack("{s[s] sb}", "parts", stage_top(in->stage), "cached", true));
	case STEP_RUN:
		return run_step_run(in, err);
	case STEP_SECTIONS:
		return sections_step_run(in, err);
	default:
		return copy_step_run(in, err);
	}
}

static void record_step(json_t *stage, const struct build_step *step, const json_t *result)
{
	json_t *parts = json_object_get(stage, "parts"),
	       *entry = json_pack("{so}", "created_by", json_from_text(step->text));

	if (!equal(stage_top(result), stage_top(stage))) {
		json_object_set_new(entry, "part",
				    json_integer((json_int_t)json_array_size(parts)));
		json_array_append_new(parts, json_string(stage_top(result)));
	}
	json_array_append_new(json_object_get(stage, "history"), entry);
	if (json_object_size(json_object_get(result, "labels")))
		json_object_set(stage, "labels", json_object_get(result, "labels"));
	if (!json_object_get(result, "cached"))
		json_object_set_new(stage, "has_grown", json_true());
}

static const char *result_path(const struct build *build, size_t number)
{
	return format("%s/stage-%zu", build->temporary, number);
}

/* If that stage fails, this process is ended. */
json_t *stage_await(const struct build *build, size_t number, struct error *err)
{
	const char *path = result_path(build, number);
	struct bytes text;

	while (!file_exists(AT_FDCWD, path) && is_directory(AT_FDCWD, build->temporary))
		clock_sleep(POLL_SECONDS);

	json_t *stage =
		file_read(AT_FDCWD, path, STAGE_MAX, &text) < 0 ? NULL : json_parse(&text, err);

	if (!steps_hold_parts(build->steps, stage))
		return error_set(err, "a stage has vanished from the cache; build again"), NULL;
	return stage;
}

static int await_sources(const struct build *build, const struct build_step *step, size_t own,
			 json_t **stages, struct error *err)
{
	struct LIST_OF(size_t) numbers = { 0 };

	list_add(&numbers, step->from_stage);
	list_each (mount, &step->mounts)
		list_add(&numbers, mount->from_stage);
	list_each (action, &step->actions)
		list_add(&numbers, action->from_stage);
	/* The host's scripts share one /tmp, so the stages must use it in turn. */
	if (step->earlier_scripts.exist)
		list_add(&numbers, own - 1);
	list_each (number, &numbers)
		if (*number && !(stages[*number] = stage_await(build, *number, err)))
			return fail_within(err, "%s", step->origin);
	return 0;
}

static int leave_result(const struct build *build, size_t number, const json_t *stage,
			struct error *err)
{
	const char *draft = stage_write(build, stage, format("draft-%zu", number), err);

	if (draft && rename(draft, result_path(build, number)) < 0)
		return fail_errno(err, "write to %s", build->temporary);
	return draft ? 0 : -1;
}

int stage_run(const struct build *build, const struct recipe *recipe, size_t number,
	      json_t **stages, struct error *err)
{
	/* The image must be readable by others, whatever the user's umask is. */
	umask(022);
	list_each (step, &recipe->items[number - 1].steps) {
		const struct step_inputs in = { build,
						step,
						stages[number],
						(const json_t *const *)stages,
						title_of(recipe, number, step),
						number == recipe->count };
		const json_t *result = await_sources(build, step, number, stages, err) < 0
					       ? NULL
					       : run_step(&in, err);

		if (!result)
			return -1;
		record_step(stages[number], step, result);
	}
	return leave_result(build, number, stages[number], err);
}
