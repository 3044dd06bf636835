#include "launcher/apptainer/flags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "launcher/apptainer/flag_table.h"
#include "runtime/base/csv.h"
#include "runtime/base/text.h"

static bool is_true(const char *value)
{
	return value && !text_matches(value, "0 f F false False FALSE");
}

static int misuse(struct error *err)
{
	err->kind = ERROR_USAGE;
	return -1;
}

static int take(const struct flag *flag, const char *spelling, const char *value,
		struct invocation *invocation, struct error *err)
{
	if (flag->refusal && (flag->shape != SWITCH || is_true(value)))
		return fail(err, "%s is not supported by berth; %s", spelling, flag->refusal);
	list_add(&invocation->given, format("%s=%s", flag->name, value));
	return 0;
}

static const struct flag *find(int verbs, const char *name, char letter)
{
	for (const struct flag *flag = flags; flag->name; flag++)
		if ((flag->verbs & verbs) &&
		    (name ? equal(flag->name, name) : flag->letter == letter))
			return flag;
	return NULL;
}

/* attached is what follows the flag in its own word, or NULL. */
static int take_typed(const struct flag *flag, const char *attached, const char *const **next,
		      struct invocation *invocation, struct error *err)
{
	const char *value = attached ? attached : flag->shape == SWITCH ? "true" : *(*next)++;

	if (!value)
		return error_set(err, "flag needs an argument: --%s", flag->name), misuse(err);
	return take(flag, format("--%s", flag->name), value, invocation, err);
}

static int take_word(int verbs, const char *word, const char *const **next,
		     struct invocation *invocation, struct error *err)
{
	if (word[1] == '-') {
		const char *name = text_span(word + 2, strcspn(word + 2, "="));
		const struct flag *flag = find(verbs, name, 0);

		if (!flag)
			return error_set(err, "unknown flag: --%s", name), misuse(err);
		return take_typed(flag, strchr(word, '=') ? strchr(word, '=') + 1 : NULL, next,
				  invocation, err);
	}
	for (const char *letter = word + 1; *letter; letter++) {
		const struct flag *flag = find(verbs, NULL, *letter);

		if (!flag)
			return error_set(err, "unknown shorthand flag: '%c' in %s", *letter, word),
			       misuse(err);
		if (letter[1] == '=' || flag->shape != SWITCH)
			return take_typed(flag,
					  letter[1] == '=' ? letter + 2
					  : letter[1]	   ? letter + 1
							   : NULL,
					  next, invocation, err);
		if (take_typed(flag, NULL, next, invocation, err) < 0)
			return -1;
	}
	return 0;
}

static int take_variables(const struct flag *flag, struct invocation *invocation, struct error *err)
{
	struct words names = text_split(flag->variables, ' ');

	if (flag->shape != ADDED && flag_value(invocation, flag->name))
		return 0;
	list_each (name, &names) {
		const char *variable = format("APPTAINER_%s", *name);

		variable = getenv(variable) ? variable : format("SINGULARITY_%s", *name);
		if (getenv_filled(variable) &&
		    take(flag, variable, getenv(variable), invocation, err) < 0)
			return -1;
	}
	return 0;
}

int flags_parse(int verbs, const char *const *words, struct invocation *invocation,
		struct error *err)
{
	bool ended = false;

	invocation->operands = (struct words){ 0 };
	while (*words) {
		const char *word = *words++;

		if (ended || *word != '-' || !word[1]) {
			list_add(&invocation->operands, word);
			ended |= verbs & (ON_TOP | JOB);
		} else if (equal(word, "--")) {
			ended = true;
		} else if (take_word(verbs, word, &words, invocation, err) < 0) {
			return -1;
		}
	}
	for (const struct flag *flag = flags; flag->name; flag++)
		if ((flag->verbs & verbs) && flag->variables &&
		    take_variables(flag, invocation, err) < 0)
			return -1;
	return 0;
}

void flags_print_help(int verbs)
{
	for (const struct flag *flag = flags; flag->name; flag++)
		if ((flag->verbs & verbs) && !flag->refusal)
			printf("  %-4s--%s%s\n", flag->letter ? format("-%c,", flag->letter) : "",
			       flag->name, flag->shape == SWITCH ? "" : " VALUE");
}

const char *flag_value(const struct invocation *invocation, const char *name)
{
	return words_value(&invocation->given, name);
}

bool flag_is_on(const struct invocation *invocation, const char *name)
{
	return is_true(flag_value(invocation, name));
}

struct words flag_values(const struct invocation *invocation, const char *name)
{
	return words_values(&invocation->given, name);
}

struct words flag_items(const struct invocation *invocation, const char *name)
{
	struct words values = flag_values(invocation, name), items = { 0 };

	list_each (value, &values) {
		struct words fields = csv_fields(*value);

		list_each (field, &fields)
			if (**field)
				list_add(&items, *field);
	}
	return items;
}
