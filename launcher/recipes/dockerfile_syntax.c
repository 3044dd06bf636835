#include "launcher/recipes/dockerfile_syntax.h"

#include <strings.h>

#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

enum form {
	FORM_TEXT,    /* the rest of the line */
	FORM_WORDS,   /* words between blanks */
	FORM_QUOTED,  /* words that may hold quoted blanks */
	FORM_PAIRS,   /* NAME=VALUE..., or NAME and the rest of the line */
	FORM_LIST,    /* a JSON array, or else words */
	FORM_COMMAND, /* a JSON array, or else the rest of the line */
	FORM_CHECK,   /* a word, and then a command */
};

static const struct syntax {
	const char *name;
	enum form form;
	const char *usage, *flags;
} syntaxes[] = {
	[KEYWORD_ADD] = { "ADD", FORM_LIST, "SOURCE... DESTINATION", "checksum chmod chown link" },
	[KEYWORD_ARG] = { "ARG", FORM_QUOTED, .usage = "NAME[=DEFAULT]" },
	[KEYWORD_CMD] = { "CMD", FORM_COMMAND, .usage = "COMMAND" },
	[KEYWORD_COPY] = { "COPY", FORM_LIST, "SOURCE... DESTINATION", "chmod chown from link" },
	[KEYWORD_ENTRYPOINT] = { "ENTRYPOINT", FORM_COMMAND, .usage = "COMMAND" },
	[KEYWORD_ENV] = { "ENV", FORM_PAIRS, .usage = "NAME=VALUE" },
	[KEYWORD_EXPOSE] = { "EXPOSE", FORM_WORDS, .usage = "PORT[/PROTOCOL]" },
	[KEYWORD_FROM] = { "FROM", FORM_WORDS, "IMAGE [AS NAME]", "platform" },
	[KEYWORD_HEALTHCHECK] = { "HEALTHCHECK", FORM_CHECK, "CMD COMMAND, or HEALTHCHECK NONE",
				  "interval retries start-interval start-period timeout" },
	[KEYWORD_LABEL] = { "LABEL", FORM_PAIRS, .usage = "NAME=VALUE" },
	[KEYWORD_MAINTAINER] = { "MAINTAINER", FORM_TEXT, .usage = "NAME" },
	[KEYWORD_ONBUILD] = { "ONBUILD", FORM_TEXT, .usage = "INSTRUCTION" },
	[KEYWORD_RUN] = { "RUN", FORM_COMMAND, "COMMAND", "mount" },
	[KEYWORD_SHELL] = { "SHELL", FORM_COMMAND, .usage = "[\"PROGRAM\", \"OPTION\", ...]" },
	[KEYWORD_STOPSIGNAL] = { "STOPSIGNAL", FORM_TEXT, .usage = "SIGNAL" },
	[KEYWORD_USER] = { "USER", FORM_TEXT, .usage = "USER[:GROUP]" },
	[KEYWORD_VOLUME] = { "VOLUME", FORM_LIST, .usage = "DIRECTORY" },
	[KEYWORD_WORKDIR] = { "WORKDIR", FORM_TEXT, .usage = "DIRECTORY" },
};

/*
 * These are refused only in a stage that is built. Those without advice are extensions of Docker's
 * syntax, which a file asks for with "# syntax=".
 */
static const struct unsupported_flag {
	enum keyword keyword;
	const char *name, *advice;
} unsupported_flags[] = {
	{ KEYWORD_ADD, "exclude", NULL },
	{ KEYWORD_ADD, "keep-git-dir", "use RUN git clone" },
	{ KEYWORD_ADD, "unpack", "use COPY, or unpack the file with RUN tar" },
	{ KEYWORD_COPY, "exclude", NULL },
	{ KEYWORD_COPY, "parents", NULL },
	{ KEYWORD_RUN, "device", "use the device when the image runs" },
	{ KEYWORD_RUN, "network", "remove it, as every step has the host's network" },
	{ KEYWORD_RUN, "security", "remove it, as no step can have more rights than you" },
};

static int fail_usage(const struct instruction *self, struct error *err)
{
	return fail(err, "expected %s %s", self->name, syntaxes[self->keyword].usage);
}

static const struct unsupported_flag *find_unsupported(enum keyword keyword, const char *name)
{
	array_each (flag, unsupported_flags)
		if (flag->keyword == keyword && equal(flag->name, name))
			return flag;
	return NULL;
}

int instruction_check_support(const struct instruction *instruction, struct error *err)
{
	list_each (flag, &instruction->flags) {
		const struct unsupported_flag *found =
			find_unsupported(instruction->keyword, text_before(*flag, "="));

		if (found && found->advice)
			return fail(err, "%s --%s is not supported; %s", instruction->name,
				    found->name, found->advice);
		if (found && !instruction->has_syntax_directive)
			return fail(err,
				    "%s --%s is not supported in the basic syntax; make "
				    "'# syntax=docker/dockerfile:1' the first line",
				    instruction->name, found->name);
	}
	return 0;
}

static int fail_unknown_flag(const struct instruction *self, const char *name, struct error *err)
{
	const char *flags = syntaxes[self->keyword].flags;

	return fail(err, "%s has no flag --%s; %s", self->name, name,
		    flags ? format("it takes --%s", text_replace(flags, " ", ", --"))
			  : "it takes none");
}

static int add_flag(struct instruction *self, const char *flag, struct error *err)
{
	const char *name = text_before(flag, "="), *known = syntaxes[self->keyword].flags;
	bool has_value = strchr(flag, '=') != NULL;

	if (!find_unsupported(self->keyword, name)) {
		if (!known || !text_matches(name, known))
			return fail_unknown_flag(self, name, err);
		if (!has_value && !equal(name, "link"))
			return fail(err, "--%s has no value; write --%s=VALUE", name, name);
		if (!equal(name, "mount") && words_value(&self->flags, name))
			return fail(err, "--%s is given twice; remove one", name);
	}
	if (!has_value && equal(name, "exclude"))
		return fail(err, "--exclude has no value; write --exclude=PATTERN");
	list_add(&self->flags, has_value ? flag : format("%s=true", name));
	return 0;
}

static int parse_flags(const char **text, struct instruction *self, struct error *err)
{
	while (after(*text, "--")) {
		const char *flag = word_unquoted(word_take_quoted(text)) + strlen("--");

		if (!*flag)
			break;
		if (add_flag(self, flag, err) < 0)
			return -1;
	}
	return 0;
}

static int parse_pairs(const char *text, struct instruction *self, struct error *err)
{
	struct words words = words_take_all(text, word_take_quoted);

	if (!strchr(words.items[0], '=')) {
		const char *name = word_take(&text);

		words_add(&self->operands, name, text);
		return *text ? 0 : fail_usage(self, err);
	}
	list_each (word, &words) {
		const char *sign = strchr(*word, '=');

		if (!sign || sign == *word)
			return fail(err,
				    "%s: %s is not NAME=VALUE; put a value with blanks in quotes",
				    self->name, *word);
		words_add(&self->operands, text_before(*word, "="), sign + 1);
	}
	return 0;
}

static int parse_operands(const char *text, struct instruction *self, struct error *err)
{
	enum form form = syntaxes[self->keyword].form;

	if (form == FORM_PAIRS)
		return parse_pairs(text, self, err);
	if (form == FORM_CHECK)
		list_add(&self->operands, word_in_upper_case(word_take(&text)));
	if (form == FORM_LIST || form == FORM_COMMAND || form == FORM_CHECK) {
		int found = words_from_json_array(text, &self->operands, err);

		self->is_json = found > 0;
		if (found)
			return self->is_json ? 0 : -1;
	}
	if (form == FORM_WORDS || form == FORM_LIST || form == FORM_QUOTED)
		self->operands =
			words_take_all(text, form == FORM_QUOTED ? word_take_quoted : word_take);
	else if (*text)
		list_add(&self->operands, text);
	return 0;
}

static int parse_heredocs(struct line_reader *reader, const char *text, struct instruction *self,
			  struct error *err)
{
	bool is_copy = self->keyword == KEYWORD_COPY || self->keyword == KEYWORD_ADD;

	if (self->is_json || !(is_copy || self->keyword == KEYWORD_RUN) || !strstr(text, "<<"))
		return 0;

	struct words words = words_take_all(text, word_take_quoted), others = { 0 };

	if (lines_read_heredocs(reader, &words, &self->heredocs, &others, err) < 0)
		return -1;
	self->is_only_heredoc = self->heredocs.count == 1 && !others.count;
	if (!is_copy || !self->heredocs.count)
		return 0;
	if (!others.count || others.items[others.count - 1] != words.items[words.count - 1])
		return fail(err, "a heredoc cannot be the destination; write %s <<%s DESTINATION",
			    self->name, self->heredocs.items[0].name);
	self->operands = others;
	return 0;
}

static bool has_right_operands(const struct instruction *self)
{
	const char *const *operands = self->operands.items;
	size_t count = self->operands.count;

	switch (self->keyword) {
	case KEYWORD_ADD:
	case KEYWORD_COPY:
		return count + self->heredocs.count >= 2;
	case KEYWORD_CMD:
	case KEYWORD_ENTRYPOINT:
		return true;
	case KEYWORD_FROM:
		return count == 1 || (count == 3 && strcasecmp(operands[1], "AS") == 0);
	case KEYWORD_HEALTHCHECK:
		return equal(operands[0], count > 1 ? "CMD" : "NONE");
	case KEYWORD_SHELL:
		return self->is_json && count > 0;
	default:
		return count > 0;
	}
}

static int parse_keyword(const char *word, struct instruction *self, struct error *err)
{
	struct words names = { 0 };

	array_each (syntax, syntaxes) {
		if (strcasecmp(word, syntax->name) == 0) {
			self->keyword = (enum keyword)(syntax - syntaxes);
			self->name = syntax->name;
			return 0;
		}
	}
	array_each (syntax, syntaxes)
		list_add(&names, syntax->name);

	const char *nearest = text_nearest(word, &names);

	return fail(err, "%.80s is no instruction; %s", word,
		    nearest ? format("did you mean %s?", nearest)
			    : "to continue the line before it, end that line with a backslash");
}

const char *instruction_with_heredocs(const struct instruction *instruction, const char *first)
{
	struct words pieces = words_of(first);

	list_each (heredoc, &instruction->heredocs)
		words_add(&pieces, "\n", heredoc->body, heredoc->name);
	return text_join(&pieces, "");
}

static int parse_instruction(struct line_reader *reader, const char *line, struct instruction *self,
			     struct error *err)
{
	if (parse_keyword(word_take(&line), self, err) < 0)
		return -1;

	const char *first = format("%s %s", self->name, line);

	if (parse_flags(&line, self, err) < 0)
		return -1;
	if (!*line)
		return fail_usage(self, err);
	if (parse_operands(line, self, err) < 0 || parse_heredocs(reader, line, self, err) < 0)
		return -1;
	self->text = instruction_with_heredocs(self, first);
	return has_right_operands(self) ? 0 : fail_usage(self, err);
}

static int parse_trigger(struct line_reader *reader, const char *line, struct instruction *trigger,
			 struct error *err)
{
	if (parse_instruction(reader, line, trigger, err) < 0)
		return -1;
	if (text_matches(trigger->name, "FROM MAINTAINER ONBUILD"))
		return fail(err, "%s cannot follow ONBUILD; remove it", trigger->name);
	return 0;
}

int instruction_parse_trigger(const char *text, struct instruction *trigger, struct error *err)
{
	struct line_reader reader = { .rest = text };
	unsigned number;
	const char *line = lines_next(&reader, &number);

	*trigger = (struct instruction){ .has_syntax_directive = true };
	if (line && parse_trigger(&reader, line, trigger, err) < 0)
		return -1;
	if (!line || lines_next(&reader, &number))
		return fail(err, "a trigger has to be one instruction; use another base");
	return 0;
}

/* The heredocs after an ONBUILD belong to its trigger. */
static int complete_onbuild(struct line_reader *reader, struct instruction *self, struct error *err)
{
	struct instruction trigger = { 0 };

	if (parse_trigger(reader, self->operands.items[0], &trigger, err) < 0)
		return -1;
	self->operands = words_of(trigger.text);
	self->text = format("%s %s", self->name, trigger.text);
	return 0;
}

int instructions_parse(const char *text, struct instructions *instructions, unsigned *line,
		       struct error *err)
{
	struct line_reader reader = { .rest = text };

	if (lines_read_directives(&reader, err) < 0) {
		*line = reader.number;
		return -1;
	}
	while ((text = lines_next(&reader, line))) {
		struct instruction instruction = { .line = *line,
						   .has_syntax_directive =
							   reader.has_syntax_directive };

		if (instructions->count == INSTRUCTIONS_MAX)
			return fail(err, "there are more than %d instructions; join some of them",
				    INSTRUCTIONS_MAX);
		if (parse_instruction(&reader, text, &instruction, err) < 0 ||
		    (instruction.keyword == KEYWORD_ONBUILD &&
		     complete_onbuild(&reader, &instruction, err) < 0))
			return -1;
		list_add(instructions, instruction);
	}
	return 0;
}
