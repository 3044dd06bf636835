#include "launcher/build/stage.h"

#include "launcher/build/copy_step.h"
#include "launcher/build/run_step.h"
#include "launcher/build/sections_step.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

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

int stage_run(const struct build *build, const struct recipe *recipe, size_t number,
	      json_t *const *stages, struct error *err)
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
		const json_t *result = run_step(&in, err);

		if (!result)
			return -1;
		record_step(stages[number], step, result);
	}
	return 0;
}
