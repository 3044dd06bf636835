/* A Dockerfile, the config of every base, and then build arguments. */
#include "launcher/recipes/dockerfile.h"
#include "tests/fuzz/harness.h"

static const json_t *base_config;

static int read_base(struct base_reader *self __attribute__((unused)), const char *image,
		     const json_t **config, struct error *err __attribute__((unused)))
{
	assert(*image);
	*config = base_config;
	return 0;
}

static void check_step(const struct build_step *step, size_t earlier_stages)
{
	assert(step->origin && step->text && step->from_stage <= earlier_stages);
	if (step->kind == STEP_RUN)
		assert(step->command.count && *step->directory == '/');
	if (step->kind == STEP_COPY)
		assert((step->sources.count || step->files.count) && *step->destination == '/');
	list_each (file, &step->files)
		assert(*file->name && !strchr(file->name, '/'));
	list_each (mount, &step->mounts)
		assert(mount->from_stage <= earlier_stages &&
		       (mount->target ? *mount->target == '/' : mount->variable != NULL));
}

static void read_recipe(const struct recipe_inputs *inputs)
{
	struct recipe recipe;
	struct error err;

	if (dockerfile_read(inputs, &recipe, &err) < 0) {
		assert(after(err.text, inputs->path));
		return;
	}
	assert(recipe.count);
	list_each (stage, &recipe) {
		size_t earlier = (size_t)(stage - recipe.items);

		assert(stage->base_stage <= earlier && json_dumpb(stage->config, NULL, 0, 0));
		list_each (step, &stage->steps)
			check_step(step, earlier);
	}
}

void fuzz(struct bytes input)
{
	struct words words = input_words(input);
	struct base_reader bases = { read_base };
	struct recipe_inputs inputs = { "file", .text = words.items[0] };
	struct error err;

	base_config = words.count > 1 ? json_parse_text(words.items[1], &err) : NULL;
	for (size_t i = 2; i < words.count; i++)
		list_add(&inputs.arguments, words.items[i]);
	read_recipe(&inputs);
	inputs.bases = &bases;
	read_recipe(&inputs);
}
