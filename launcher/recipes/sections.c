#include "launcher/recipes/sections.h"

#include <ctype.h>
#include <strings.h>

#include "launcher/request/env_file.h"
#include "runtime/base/text.h"

#define BLANKS " \t"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define EXPANDED_MAX (16 * MIB)

const char *section_text(const struct section *section)
{
	struct words texts = { 0 };

	list_each (line, &section->body)
		list_add(&texts, line->text);
	list_add(&texts, "");
	return text_join(&texts, "\n");
}

struct section sections_joined(const struct sections *sections, const char *name, const char *app)
{
	struct section whole = { .name = name };

	list_each (section, sections) {
		if (!equal(section->name, name) ||
		    (app && (!section->options.count || !equal(section->options.items[0], app))) ||
		    !*text_trimmed(section_text(section)))
			continue;
		whole.options = whole.number ? whole.options : section->options;
		whole.number = whole.number ? whole.number : section->number;
		list_each (line, &section->body)
			list_add(&whole.body, *line);
	}
	return whole;
}

const char *line_origin(const char *path, unsigned number)
{
	return format("%s, line %u", path, number);
}

int line_words(const struct line *line, struct words *words, struct error *err)
{
	*words = (struct words){ 0 };
	for (const char *c = line->text; *(c += strspn(c, BLANKS)) && *c != '#';) {
		bool is_quoted = *c == '"' || *c == '\'';
		const char *end = is_quoted ? strchr(c + 1, *c) : c + strcspn(c, BLANKS);

		if (!end)
			return fail(err, "line %u: a quote is not closed", line->number);
		list_add(words, text_span(c + is_quoted, (size_t)(end - c) - is_quoted));
		c = end + is_quoted;
	}
	return 0;
}

/* As in Apptainer, any line that starts with % starts a section, even inside a script. */
static struct section start_section(const struct line *line)
{
	const char *start = strchr(line->text, '%') + 1;
	char *name = text_span(start, strcspn(start, BLANKS "#"));

	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return (struct section){ name, .number = line->number, .heading = start + strlen(name) };
}

static void split(const char *text, struct written_stages *stages)
{
	struct words texts = text_split(text, '\n');
	bool has_bootstrap = false;

	*stages = (struct written_stages){ 0 };
	texts.count -= ends_with(text, "\n");
	for (unsigned i = 0; i < texts.count; i++) {
		struct line line = { texts.items[i], i + 1 };
		const char *start = line.text + strspn(line.text, BLANKS);
		struct sections *stage = stages->count ? &stages->items[stages->count - 1] : NULL;

		bool is_bootstrap = strncasecmp(line.text, "bootstrap:", strlen("bootstrap:")) == 0;

		if (!stage || (is_bootstrap && has_bootstrap)) {
			list_add(stages, { 0 });
			stage = &stages->items[stages->count - 1];
			list_add(stage, { "", .number = line.number, .heading = "" });
		}
		has_bootstrap |= is_bootstrap;
		if (*start == '%')
			list_add(stage, start_section(&line));
		else
			list_add(&stage->items[stage->count - 1].body, line);
	}
}

struct substitution {
	struct words values, used;
	size_t bytes;
};

static int substitute(struct substitution *self, const char **text, unsigned number,
		      struct error *err)
{
	struct words pieces = { 0 };
	const char *rest = *text;

	for (const char *open = rest; (open = strstr(open, "{{")); open++) {
		const char *start = open + 2 + strspn(open + 2, BLANKS),
			   *end = start + strspn(start, NAME_CHARACTERS);
		const char *close = after(end + strspn(end, BLANKS), "}}");

		if (!close || end == start)
			continue;

		const char *name = text_span(start, (size_t)(end - start)),
			   *value = words_value(&self->values, name);

		if (!value)
			return fail(err,
				    "line %u: {{ %s }} has no value; give it one in %%arguments, "
				    "or with --build-arg %s=VALUE",
				    number, name, name);
		if ((self->bytes += strlen(value)) > EXPANDED_MAX)
			return fail(
				err,
				"line %u: its arguments expand to more than the limit of 16 MiB",
				number);
		words_add(&pieces, text_span(rest, (size_t)(open - rest)), value);
		if (!words_contain(&self->used, name))
			list_add(&self->used, name);
		rest = close;
		open = close - 1;
	}
	list_add(&pieces, rest);
	*text = text_join(&pieces, "");
	return 0;
}

/* A default may name an earlier argument. */
static int read_defaults(struct substitution *self, const struct section *section,
			 const struct words *given, struct error *err)
{
	list_each (line, &section->body) {
		const char *text = text_trimmed(line->text);
		struct words assignment = { 0 };

		if (!*text || *text == '#')
			continue;
		if (substitute(self, &text, line->number, err) < 0)
			return -1;
		if (!strchr(text, '=') || env_line_parse(text, &assignment, err) < 0)
			return fail(err, "line %u: expected NAME=VALUE in %%arguments",
				    line->number);
		if (!words_value(given, text_before(*assignment.items, "=")))
			words_append(&self->values, &assignment);
	}
	return 0;
}

static int expand_stage(struct substitution *self, struct sections *stage,
			const struct words *given, struct error *err)
{
	self->values = (struct words){ 0 };
	words_append(&self->values, given);
	list_each (section, stage)
		if (equal(section->name, "arguments") &&
		    read_defaults(self, section, given, err) < 0)
			return -1;
	list_each (section, stage) {
		if (substitute(self, &section->heading, section->number, err) < 0 ||
		    line_words(&(struct line){ section->heading, section->number },
			       &section->options, err) < 0)
			return -1;
		list_each (line, &section->body) {
			/* Comments are not expanded, as they may mention an undefined argument. */
			const char *start = line->text + strspn(line->text, BLANKS);

			if ((*start != '#' || start[1] == '!') &&
			    substitute(self, &line->text, line->number, err) < 0)
				return -1;
		}
	}
	return 0;
}

int sections_parse(const char *path, const char *text, const struct words *arguments,
		   struct written_stages *stages, struct error *err)
{
	struct substitution substitution = { 0 };

	split(text, stages);
	list_each (stage, stages)
		if (expand_stage(&substitution, stage, arguments, err) < 0)
			return fail(err, "%s, %s", path, err->text);
	list_each (argument, arguments) {
		const char *name = text_before(*argument, "=");

		if (!words_contain(&substitution.used, name))
			return fail(err, "%s: it has no {{ %s }}; check the name in --build-arg",
				    path, name);
	}
	return 0;
}
