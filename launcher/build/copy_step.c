#include "launcher/build/copy_step.h"

#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* Only berth-image can tell whether files in the context, or at a URL, have changed. */
static bool reads_what_may_change(const struct build_step *step)
{
	list_each (source, &step->sources)
		if (step->is_add && step_source_is_url(*source) ? !step->checksum
								: !step->from_stage)
			return true;
	return false;
}

static struct words key_of(const struct step_inputs *in, const struct image_request *wanted)
{
	struct words key = step_key(in, "copy");
	struct words arguments = image_request_arguments(
		&(struct image_request){ .step = { .from_part = wanted->step.from_part,
						   .destination = wanted->step.destination,
						   .owner = wanted->step.owner,
						   .mode = wanted->step.mode,
						   .checksum = wanted->step.checksum,
						   .is_add = wanted->step.is_add,
						   .keeps_parents = wanted->step.keeps_parents,
						   .exclusions = wanted->step.exclusions,
						   .sources = wanted->step.sources } });

	words_append(&key, &arguments);
	return reads_what_may_change(in->step) ? (struct words){ 0 } : key;
}

json_t *copy_step_run(const struct step_inputs *in, struct error *err)
{
	const struct build_step *step = in->step;
	struct image_request wanted = step_request(in, step->from_stage);

	wanted.step.sources = step->sources;
	wanted.step.destination = step->destination;
	wanted.step.owner = step->owner;
	wanted.step.mode = step->mode;
	wanted.step.checksum = step->checksum;
	wanted.step.is_add = step->is_add;
	wanted.step.keeps_parents = step->keeps_parents;
	wanted.step.exclusions = step->exclusions;

	const struct words key = key_of(in, &wanted);
	json_t *result = step_find(in->build, &key);

	if (!result) {
		if (step_write_files(in, &wanted.step.files, err) < 0 ||
		    !(result = step_ask(in->build, "step-copy", &wanted, err)))
			return error_prepend(err, "%s", step->origin), NULL;
		step_remember(in->build, &key, result);
	}
	say("%s%s", in->title, json_object_get(result, "cached") ? " (cached)" : "");
	return result;
}
