#include "launcher/request/options.h"

#include <stdio.h>

#include "launcher/request/option_hints.h"
#include "runtime/base/path.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

struct parser {
	const struct syntax *syntax;
	struct options options;
	char *const *next;
	struct command_line *line;
};

static void add_set(struct options *options, const struct option_set *set)
{
	for (const struct option *row = set->table; row->name; row++) {
		struct option option = *row;

		option.field += set->offset;
		option.flags |= set->added_flags;
		if (!set->required_flag || (row->flags & set->required_flag))
			list_add(options, option);
	}
}

struct options options_of(const struct syntax *syntax)
{
	struct options options = { 0 };

	for (const struct option_set *set = syntax->sets; set->table; set++)
		add_set(&options, set);
	add_set(&options, &(struct option_set){ .table = common_options });
	return options;
}

const struct option *option_find(const struct options *options, const char *spelling)
{
	const char *name = after(spelling, "--");

	list_each (option, options)
		if (name ? equal(option->name, name)
			 : strlen(spelling) == 2 && option->letter == spelling[1])
			return option;
	return NULL;
}

bool options_have_ended(const struct syntax *syntax, size_t operands)
{
	return syntax->last_operand && operands >= syntax->last_operand;
}

void options_print_help(const struct syntax *syntax)
{
	const struct options options = options_of(syntax);

	list_each (option, &options)
		printf("  %-4s%-27s%s\n", option->letter ? format("-%c,", option->letter) : "",
		       format("--%s %s", option->name, option->argument ? option->argument : ""),
		       option->help);
}

static int refuse(const struct parser *self, const char *spelling, struct error *err)
{
	const char *advice = self->syntax->hints_at_schedulers ? option_hint_for_submit(spelling)
							       : option_hint_for(spelling);
	struct words names = { 0 };

	if (equal(spelling, "-p") && option_find(&self->options, "--password-stdin"))
		advice = option_hint_for("--password");
	list_each (option, &self->options)
		list_add(&names, format("--%s", option->name));

	const char *nearest = text_nearest(spelling, &names);

	if (!advice)
		advice = nearest ? format("did you mean %s?", nearest) : "see --help";
	return fail(err, "unknown option %s; %s", spelling, advice);
}

/* attached is the text that follows the option in the same word, or NULL. */
static int apply(struct parser *self, const struct option *option, const char *attached,
		 struct error *err)
{
	const char *value = attached;

	if (!option->argument && attached)
		return fail(err, "--%s takes no value", option->name);
	if (option->argument && !value && *self->next)
		value = *self->next++;
	if (option->argument && (!value || !*value))
		return fail(err, "--%s needs a value: %s", option->name, option->argument);
	if (option->parse(value, (char *)&self->line->options + option->field, err) < 0)
		return fail_within(err, "--%s", option->name);
	list_add(&self->line->typed, { option, value });
	return 0;
}

static int parse_long(struct parser *self, const char *word, struct error *err)
{
	const char *sign = strchr(word, '='), *spelling = text_before(word, "=");
	const struct option *option = option_find(&self->options, spelling);

	return option ? apply(self, option, sign ? sign + 1 : NULL, err)
		      : refuse(self, spelling, err);
}

static int parse_letters(struct parser *self, const char *word, struct error *err)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char *spelling = format("-%c", *letter);
		const struct option *option = option_find(&self->options, spelling);

		if (!option)
			return refuse(self, spelling, err);
		if (option->argument)
			return apply(self, option, letter[1] ? letter + 1 : NULL, err);
		if (apply(self, option, NULL, err) < 0)
			return -1;
	}
	return 0;
}

int options_parse(const struct syntax *syntax, char *const *arguments, struct command_line *line,
		  struct error *err)
{
	struct parser self = { syntax, options_of(syntax), arguments, line };
	bool options_ended = false;

	/* An initialiser would zero only the first member of the union. */
	memset(line, 0, sizeof *line);
	while (*self.next) {
		const char *word = *self.next++;

		if (options_ended || word[0] != '-' || !word[1]) {
			list_add(&line->operands, word);
			options_ended |= options_have_ended(syntax, line->operands.count);
		} else if (equal(word, "--")) {
			options_ended = true;
		} else if ((word[1] == '-' ? parse_long : parse_letters)(&self, word, err) < 0) {
			return -1;
		}
	}
	return 0;
}

const struct option *options_first_with(const struct typed_options *typed, int flags)
{
	list_each (each, typed)
		if (each->option->flags & flags)
			return each->option;
	return NULL;
}

static const char *with_absolute_path(const char *value, int flags)
{
	if (!(flags & (PATH_VALUE | PATH_BEFORE_COLON)) || *value == '/')
		return value;

	size_t length = flags & PATH_BEFORE_COLON ? strcspn(value, ":") : strlen(value);
	const char *path = path_absolute(text_span(value, length));

	return format("%s%s", flags & COLON_IS_ESCAPED ? text_replace(path, ":", "\\:") : path,
		      value + length);
}

struct typed_options options_with_absolute_paths(const struct typed_options *typed)
{
	struct typed_options copy = { 0 };

	list_each (each, typed)
		list_add(&copy,
			 { each->option, with_absolute_path(each->value, each->option->flags) });
	return copy;
}

struct typed_options options_with_dataset_versions(const struct typed_options *typed,
						   const struct words *versions)
{
	struct typed_options copy = { 0 };

	list_each (each, typed) {
		const char *version = equal(each->option->name, "dataset")
					      ? words_value(versions, each->value)
					      : NULL;

		list_add(&copy, { each->option,
				  version ? format("%s@%s", each->value, version) : each->value });
	}
	return copy;
}

void options_write(const struct typed_options *typed, int left_out_flags, struct words *words)
{
	list_each (each, typed)
		if (!(each->option->flags & left_out_flags))
			list_add(words, each->value
						? format("--%s=%s", each->option->name, each->value)
						: format("--%s", each->option->name));
}
