/* A definition file, and then its build arguments. */
#include "launcher/build/definition.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct words words = input_words(input), arguments = { 0 };
	struct recipe recipe;
	struct error err;

	list_each (word, &words)
		if (word != words.items && strchr(*word, '='))
			list_add(&arguments, *word);
	if (definition_parse("file", words.items[0], &arguments, &recipe, &err) < 0)
		return;
	assert(recipe.count);
	list_each (stage, &recipe)
		list_each (step, &stage->steps)
			assert(step->from_stage <= (size_t)(stage - recipe.items));
}
