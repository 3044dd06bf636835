#include "launcher/recipes/dockerfile_variables.h"

#include "runtime/base/text.h"

static const char **find_pair(const struct variable_set *set, const char *name)
{
	const json_t *position = json_object_get(set->positions, name);

	return position ? set->pairs.items + json_integer_value(position) : NULL;
}

const char *variable_get(const struct variable_set *set, const char *name)
{
	const char **pair = find_pair(set, name);

	return pair ? *pair + strlen(name) + 1 : NULL;
}

int variable_put(struct variable_set *set, const char *name, const char *value, struct error *err)
{
	const char **earlier = find_pair(set, name), *pair = format("%s=%s", name, value);

	if (earlier) {
		*earlier = pair;
		return 0;
	}
	if (set->pairs.count == VARIABLES_MAX)
		return fail(err, "there are more than %d variables; set some of them in a script",
			    VARIABLES_MAX);
	if (!set->positions)
		set->positions = json_permanent(json_object());
	json_object_set_new_nocheck(set->positions, name,
				    json_integer((json_int_t)set->pairs.count));
	list_add(&set->pairs, pair);
	return 0;
}

int variable_put_pairs(struct variable_set *set, const struct words *pairs, struct error *err)
{
	list_each (pair, pairs) {
		const char *sign = strchr(*pair, '=');

		if (variable_put(set, text_before(*pair, "="), sign ? sign + 1 : "", err) < 0)
			return -1;
	}
	return 0;
}

struct variable_set variable_set_copy(const struct variable_set *set)
{
	struct variable_set copy = { .positions = json_permanent(json_copy(set->positions)) };

	words_append(&copy.pairs, &set->pairs);
	return copy;
}
