#include "launcher/build/result.h"

#include "launcher/build/step_job.h"
#include "launcher/image/image.h"
#include "launcher/planning/native.h"
#include "launcher/request/modes.h"
#include "runtime/base/text.h"

/*
 * Those of the definition file override the base's, and those that %post has written override both.
 */
static json_t *labels_of_definition(const struct build_stage *last, const json_t *stage)
{
	const json_t *record = json_object_get(stage, "record");
	json_t *labels = json_permanent(json_object());

	json_object_update(labels, json_object_get(record, "labels"));
	labels_name_base(labels, json_text_at(record, "reference"), json_text_at(record, "digest"));
	json_object_update(labels, last->labels);
	json_object_update(labels, json_object_get(stage, "labels"));
	return labels;
}

static json_t *add_description(const struct build *build, const struct build_stage *last,
			       json_t *stage, struct image_request *wanted, struct error *err)
{
	json_t *description = last->config ? last->config : labels_of_definition(last, stage),
	       *result;
	struct words key = { 0 };

	json_object_set(stage, last->config ? "config" : "labels", description);
	if (last->author)
		json_object_set_new(stage, "author", json_from_text(last->author));
	if (!(wanted->step.stage = stage_write(build, stage, "result", err)))
		return NULL;
	wanted->step.lower = stage_top(stage);
	words_add(&key, last->config ? "config" : "labels", wanted->step.lower, wanted->platform,
		  json_format(description));
	if (!(result = step_find(build, &key)) &&
	    (result = step_ask(build, "step-finish", wanted, err)))
		step_remember(build, &key, result);
	return result;
}

/* The test runs on the finished image, as its users will run it. */
static int test(const struct build *build, const struct build_stage *last, const char *part,
		struct error *err)
{
	struct request request = request_for_build(*build->base);

	request.image = library_part_path(build->steps, part);
	request.policy.is_build_stage = true;
	request.command = last->test;
	return step_job_run(&(struct step_job){ build, NULL, &request, &native_personality,
						.what = format("%s: its test", last->origin) },
			    err);
}

int result_store(const struct build *build, const struct build_stage *last, json_t *stage,
		 struct build_result *result, struct error *err)
{
	struct image_request wanted =
		image_request_base(&build->base->options.image, &build->context->config);
	const json_t *finished = add_description(build, last, stage, &wanted, err);

	if (!finished || (last->test.count && !build->options->no_test &&
			  test(build, last, stage_top(finished), err) < 0))
		return -1;
	wanted.step.lower = stage_top(finished);
	wanted.step.has_grown = json_object_get(stage, "has_grown");
	wanted.output = result->output;
	list_each (name, &result->names)
		list_add(&wanted.images, format("docker://%s", *name));

	const json_t *answer = step_ask(build, "step-store", &wanted, err);

	result->digest = json_text_at(answer, "digest");
	return answer ? 0 : -1;
}
