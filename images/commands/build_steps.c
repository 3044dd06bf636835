#include "images/commands/build_steps.h"

#include "images/build/base.h"
#include "images/build/copy_request.h"
#include "images/build/delta_writer.h"
#include "images/build/extract.h"
#include "images/build/layer_digest.h"
#include "images/build/workspace_layer.h"
#include "images/index/steps.h"
#include "images/io/progress.h"
#include "runtime/base/text.h"

int command_step_base(const struct image_request *request, struct store *store, struct error *err)
{
	const json_t *stage = base_prepare(request, store, err);

	if (!stage)
		return store_explain_failure(store, err);
	json_print(stage);
	return 0;
}

static json_t *write_part(struct delta_writer *delta, const struct layer *changes,
			  struct error *err)
{
	const char *name;

	progress_start("saving the step", 0, false);

	bool has_failed =
		delta_add(delta, changes, err) < 0 || delta_finish(delta, NULL, &name, err) < 0;

	progress_stop();
	if (has_failed)
		return store_explain_failure(delta->store, err), NULL;
	return json_permanent(json_pack("{s[s]}", "parts", name));
}

static const char *key_of_copy(const struct image_request *request, const char *digest)
{
	return format("copy %s %s", request->step.lower, digest);
}

int command_step_copy(const struct image_request *request, struct store *store, struct error *err)
{
	const char *place = steps_place(&store->cache), *digest;
	struct delta_writer *delta = delta_begin(store, request->step.lower, err);
	struct copy copy;

	if (!delta || copy_from_request(request, store, delta->lower, &copy, err) < 0)
		return store_explain_failure(store, err);
	if (!copy.sources.count && request->step.sources.count)
		return json_print(
			       json_permanent(json_pack("{s[s]}", "parts", request->step.lower))),
		       0;

	struct digested_layer changes = { .inner = copy_layer(&copy) };
	struct layer digested = layer_with_digest(&changes);
	json_t *result = NULL;

	if (!request->step.no_cache) {
		if (layer_digest(&changes.inner, &digest, err) < 0)
			return -1;
		result = steps_find(place, key_of_copy(request, digest));
	}
	if (result) {
		json_object_set_new(result, "cached", json_true());
	} else {
		/* A file may have changed meanwhile, so the key is that of what was written. */
		if (!(result = write_part(delta, &digested, err)))
			return -1;
		steps_add(place, key_of_copy(request, changes.digest), result);
	}
	json_print(result);
	return 0;
}

int command_step_commit(const struct image_request *request, struct store *store, struct error *err)
{
	struct delta_writer *delta = delta_begin(store, request->step.lower, err);
	struct layer changes;

	if (!delta ||
	    workspace_layer(request->step.workspace, file_tree_of_image(delta->lower, "the image"),
			    &changes, err) < 0)
		return store_explain_failure(store, err);

	const json_t *result = write_part(delta, &changes, err);

	if (!result)
		return -1;
	json_print(result);
	return 0;
}

int command_step_bind(const struct image_request *request, struct store *store, struct error *err)
{
	struct copy copy;

	if (copy_from_request(request, store, NULL, &copy, err) < 0)
		return -1;

	struct digested_layer files = { .inner = copy_layer(&copy) };
	struct layer digested = layer_with_digest(&files);

	if ((request->output ? layer_extract(&digested, request->output, err)
			     : layer_digest(&files.inner, &files.digest, err)) < 0)
		return -1;
	json_print(json_permanent(json_pack("{ss}", "digest", files.digest)));
	return 0;
}
