#include "runtime/plan/environment.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "runtime/base/text.h"

enum { FIRST_INDEX_SIZE = 256 };

/* Returns the index slot that holds the name's position plus one, or the free slot for the name. */
static uint32_t *slot_for(const struct environment *environment, const char *name)
{
	for (uint64_t at = text_hash(name, 0);; at++) {
		uint32_t *slot = &environment->index[at & (environment->index_size - 1)];

		if (!*slot || equal(environment->items[*slot - 1].name, name))
			return slot;
	}
}

static void grow_index(struct environment *environment)
{
	environment->index_size = MAX(4 * environment->index_size, FIRST_INDEX_SIZE);
	environment->index =
		allocate_permanent(environment->index_size * sizeof *environment->index);
	for (uint32_t i = 0; i < environment->count; i++)
		*slot_for(environment, environment->items[i].name) = i + 1;
}

struct variable *environment_find(const struct environment *environment, const char *name)
{
	uint32_t position = environment->count ? *slot_for(environment, name) : 0;

	return position ? &environment->items[position - 1] : NULL;
}

void environment_set(struct environment *environment, struct variable variable)
{
	if (2 * environment->count >= environment->index_size)
		grow_index(environment);

	uint32_t *slot = slot_for(environment, variable.name);

	if (!*slot) {
		list_add(environment, variable);
		*slot = (uint32_t)environment->count;
	} else if (variable.precedence >= environment->items[*slot - 1].precedence) {
		environment->items[*slot - 1] = variable;
	}
}

void environment_put(struct environment *environment, const char *assignment,
		     enum precedence precedence, struct origin origin)
{
	const char *sign = strchrnul(assignment, '=');
	const char *name = text_span(assignment, (size_t)(sign - assignment));

	if (*name)
		environment_set(environment, (struct variable){ name, *sign ? sign + 1 : NULL,
								precedence, origin });
}

const char *environment_get(const struct environment *environment, const char *name)
{
	const struct variable *variable = environment_find(environment, name);

	return variable ? variable->value : NULL;
}

void environment_default(struct environment *environment, const char *name, const char *value,
			 struct origin origin)
{
	if (!environment_get(environment, name))
		environment_set(environment,
				(struct variable){ name, value, FROM_DEFAULT, origin });
}

void environment_unset_matching(struct environment *environment, const struct words *patterns)
{
	list_each (pattern, patterns)
		list_each (variable, environment)
			if (variable->precedence != FROM_FLAG &&
			    fnmatch(*pattern, variable->name, 0) == 0)
				*variable = (struct variable){ variable->name, NULL, FROM_ENV_FILE,
							       origin_of(ORIGIN_OPTION,
									 "--unset-env") };
}

char *const *environment_export(const struct environment *environment)
{
	char **assignments = allocate_permanent((environment->count + 1) * sizeof(char *)),
	     **next = assignments;

	list_each (variable, environment)
		if (variable->value)
			*next++ = format("%s=%s", variable->name, variable->value);
	return assignments;
}

bool variable_may_be_secret(const struct variable *variable)
{
	return variable->precedence != FROM_DEFAULT && variable->precedence != FROM_IMAGE &&
	       variable->precedence != FROM_BERTH && variable->precedence != FROM_HOOK;
}
