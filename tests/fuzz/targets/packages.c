/* A list of packages, read both as requirements.txt and as environment.yml. */
#include "launcher/recipes/packages.h"
#include "runtime/base/path.h"
#include "tests/fuzz/harness.h"

static int read_base(struct base_reader *self __attribute__((unused)),
		     const char *image __attribute__((unused)), const json_t **config,
		     struct error *err __attribute__((unused)))
{
	*config = NULL;
	return 0;
}

static void check_recipe(const struct recipe *recipe)
{
	list_each (step, &recipe->items->steps) {
		list_each (file, &step->files)
			assert(file->text && !strchr(file->name, '/'));
		list_each (mount, &step->mounts)
			assert(!mount->source ||
			       equal(mount->source, path_normal("/", mount->source)));
	}
}

void fuzz(struct bytes input)
{
	struct base_reader bases = { read_base };
	struct recipe_inputs inputs = { input_file("list", input), .from = "base",
					.bases = &bases };
	struct recipe recipe;
	struct error err;

	input_file("other.txt", input_from_text("-r list\n"));
	make_directories(AT_FDCWD, "wheels", 0700);
	if (requirements_read(&inputs, &recipe, &err) == 0)
		check_recipe(&recipe);
	if (conda_environment_read(&inputs, &recipe, &err) == 0)
		check_recipe(&recipe);
}
