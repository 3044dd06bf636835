#include "launcher/request/options.h"

#include <stdio.h>

#include "launcher/request/option_hints.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

static const struct option *find(int command, const char *name, char letter)
{
	for (const struct option *option = options; option->name; option++)
		if ((option->commands & command) &&
		    (name ? equal(option->name, name) : option->letter == letter))
			return option;
	return NULL;
}

const struct option *option_find(int command, const char *spelling)
{
	if (after(spelling, "--"))
		return find(command, spelling + 2, 0);
	return strlen(spelling) == 2 ? find(command, NULL, spelling[1]) : NULL;
}

bool options_have_ended(int command, size_t operands)
{
	return (command & (FOR_RUN | FOR_EXEC)) && operands > (command & FOR_WRAP ? 1 : 0);
}

static int refuse(int command, const char *spelling, struct error *err)
{
	const char *advice =
		(command & FOR_SUBMIT ? option_hint_for_submit : option_hint_for)(spelling);
	struct words names = { 0 };

	for (const struct option *option = options; option->name; option++)
		if (option->commands & command)
			list_add(&names, format("--%s", option->name));

	const char *nearest = text_nearest(spelling, &names);

	if (!advice)
		advice = nearest ? format("did you mean %s?", nearest) : "see --help";
	return fail(err, "unknown option %s; %s", spelling, advice);
}

/* attached is what follows the option in its own word, or NULL. */
static int apply(const struct option *option, const char *attached, char *const **next,
		 struct request *request, struct error *err)
{
	const char *value = attached;

	if (!option->argument && attached)
		return fail(err, "--%s takes no value", option->name);
	if (option->argument && !value && **next)
		value = *(*next)++;
	if (option->argument && (!value || !*value))
		return fail(err, "--%s needs a value: %s", option->name, option->argument);
	if (option->parse(value, (char *)request + option->field, err) < 0)
		return fail_within(err, "--%s", option->name);
	list_add(&request->typed, { option, value });
	return 0;
}

static int parse_long(int command, const char *word, char *const **next, struct request *request,
		      struct error *err)
{
	const char *sign = strchr(word, '='), *spelling = text_before(word, "=");
	const struct option *option = find(command, spelling + 2, 0);

	return option ? apply(option, sign ? sign + 1 : NULL, next, request, err)
		      : refuse(command, spelling, err);
}

static int parse_letters(int command, const char *word, char *const **next, struct request *request,
			 struct error *err)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const struct option *option = find(command, NULL, *letter);

		if (!option)
			return refuse(command, format("-%c", *letter), err);
		if (option->argument)
			return apply(option, letter[1] ? letter + 1 : NULL, next, request, err);
		if (apply(option, NULL, next, request, err) < 0)
			return -1;
	}
	return 0;
}

int options_parse(int command, char *const *arguments, struct request *request,
		  struct words *operands, struct error *err)
{
	bool options_ended = false;

	for (char *const *next = arguments; *next;) {
		const char *word = *next++;

		if (options_ended || word[0] != '-' || !word[1]) {
			list_add(operands, word);
			options_ended |= options_have_ended(command, operands->count);
		} else if (equal(word, "--")) {
			options_ended = true;
		} else if ((word[1] == '-' ? parse_long : parse_letters)(command, word, &next,
									 request, err) < 0) {
			return -1;
		}
	}
	return 0;
}

void options_print_help(int command)
{
	for (const struct option *option = options; option->name; option++)
		if (option->commands & command)
			printf("  %-4s%-27s%s\n",
			       option->letter ? format("-%c,", option->letter) : "",
			       format("--%s %s", option->name,
				      option->argument ? option->argument : ""),
			       option->help);
}
