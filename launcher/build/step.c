#include "launcher/build/step.h"

#include "images/index/steps.h"
#include "launcher/image/image.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

const char *stage_top(const json_t *stage)
{
	const json_t *parts = json_object_get(stage, "parts");

	return json_string_value(json_array_get(parts, json_array_size(parts) - 1));
}

const char *stage_write(const struct build *build, const json_t *stage, const char *name,
			struct error *err)
{
	const char *path = path_join(build->temporary, name), *text = json_format(stage);

	if (file_write(AT_FDCWD, path, text, strlen(text), 0600) < 0)
		return error_set_errno(err, "write %s", path), NULL;
	return path;
}

int step_write_files(const struct step_inputs *in, struct words *paths, struct error *err)
{
	*paths = (struct words){ 0 };
	list_each (file, &in->step->files) {
		char *directory = format("%s/file-XXXXXX", in->build->temporary);
		const char *path =
			mkdtemp(directory) ? path_join(directory, path_name(file->name)) : NULL;

		if (!path || file_write(AT_FDCWD, path, file->text, strlen(file->text), 0600) < 0 ||
		    chmod(path, file->mode | S_IRUSR) < 0)
			return fail_errno(err, "write %s to %s", file->name, in->build->temporary);
		list_add(paths, path);
	}
	return 0;
}

struct words step_key(const struct step_inputs *in, const char *kind)
{
	struct words key = { 0 };

	words_add(&key, kind, stage_top(in->stage));
	list_each (file, &in->step->files)
		words_add(&key, format("file=%o %s", file->mode, file->name), file->text);
	return key;
}

json_t *step_find(const struct build *build, const struct words *key)
{
	json_t *result = key->count && !build->options->no_cache
				 ? steps_find(build->steps, text_shell_line(key))
				 : NULL;

	if (result)
		json_object_set_new(result, "cached", json_true());
	return result;
}

void step_remember(const struct build *build, const struct words *key, const json_t *result)
{
	if (key->count)
		steps_add(build->steps, text_shell_line(key), result);
}

struct image_request step_request(const struct step_inputs *in, size_t from_stage)
{
	const struct build *build = in->build;
	struct image_request wanted =
		image_request_base(&build->base->options.image, &build->context->config);

	wanted.step = (struct step_request){
		.lower = stage_top(in->stage),
		.context = build->directory,
		.ignore_file = build->ignore_file,
		.from_part = from_stage ? stage_top(in->earlier[from_stage]) : NULL,
		.no_cache = build->options->no_cache,
	};
	return wanted;
}

json_t *step_ask(const struct build *build, const char *verb, const struct image_request *wanted,
		 struct error *err)
{
	struct bytes text;
	json_t *answer =
		image_helper_ask(verb, wanted, &text, err) < 0 ? NULL : json_parse(&text, err);

	if (json_object_get(answer, "parts") && !steps_hold_parts(build->steps, answer))
		return error_set(err, "a step has vanished from the cache; build again, and raise "
				      "cache_limit in berth.json if this recurs"),
		       NULL;
	return answer;
}
