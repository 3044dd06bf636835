/* A definition file, and then its build arguments. */
#include "launcher/recipes/definition.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct words words = input_words(input), arguments = { 0 };
	struct recipe recipe;
	struct error err;

	list_each (word, &words)
		if (word != words.items && strchr(*word, '='))
			list_add(&arguments, *word);
	if (definition_read(
		    &(struct recipe_inputs){ "file", words.items[0], .arguments = arguments },
		    &recipe, &err) < 0)
		return;
	assert(recipe.count);
	list_each (stage, &recipe)
		list_each (step, &stage->steps)
			list_each (action, &step->actions)
				assert(action->from_stage <= (size_t)(stage - recipe.items));
}
