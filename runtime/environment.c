#include "runtime/environment.h"

#include "runtime/base/text.h"

static struct variable *find(const struct environment *environment, const char *name)
{
	list_each (variable, environment)
		if (equal(variable->name, name))
			return variable;
	return NULL;
}

void environment_set(struct environment *environment, struct variable variable)
{
	struct variable *present = find(environment, variable.name);

	if (!present)
		list_add(environment, variable);
	else if (variable.precedence >= present->precedence)
		*present = variable;
}

void environment_put(struct environment *environment, const char *assignment,
		     enum precedence precedence, const char *origin)
{
	const char *sign = strchrnul(assignment, '=');
	const char *name = text_span(assignment, (size_t)(sign - assignment));

	if (*name)
		environment_set(environment, (struct variable){ name, *sign ? sign + 1 : NULL,
								precedence, origin });
}

const char *environment_get(const struct environment *environment, const char *name)
{
	const struct variable *variable = find(environment, name);

	return variable ? variable->value : NULL;
}

char *const *environment_export(const struct environment *environment)
{
	char **assignments = lasting((environment->count + 1) * sizeof(char *)),
	     **next = assignments;

	list_each (variable, environment)
		if (variable->value)
			*next++ = format("%s=%s", variable->name, variable->value);
	return assignments;
}
