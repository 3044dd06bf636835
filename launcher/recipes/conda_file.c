#include "launcher/recipes/conda_file.h"

#include "runtime/base/text.h"

#define SPACES " \t"

struct parser {
	const char *rest;
	unsigned line;
	struct conda_file *file;
	struct conda_items *section; /* NULL under a key that is ignored */
	bool is_in_pip;
	size_t pip_indent; /* of the dash before "pip:" */
	struct error *err;
};

static bool is_separator(char c)
{
	return !c || strchr(SPACES "\n", c);
}

/* Skips blanks and a comment, and returns whether the line ends there. */
static bool at_line_end(struct parser *self)
{
	self->rest += strspn(self->rest, SPACES);
	if (*self->rest == '#')
		self->rest += strcspn(self->rest, "\n");
	return !*self->rest || *self->rest == '\n';
}

static void skip_empty_lines(struct parser *self)
{
	while (at_line_end(self) && *self->rest) {
		self->rest++;
		self->line++;
	}
}

static int fail_form(struct parser *self)
{
	return fail(self->err,
		    "berth does not read this form of YAML: %.60s; write KEY: and then one "
		    "'- ITEM' on each line",
		    text_before(self->rest, "\n"));
}

static int take_quoted(struct parser *self, const char **value)
{
	char quote = *self->rest;
	const char *start = self->rest + 1, *end = start;
	const char *escaped = quote == '"' ? "\\\"" : "''";

	for (; *end != quote || after(end, escaped); end++) {
		if (!*end || *end == '\n')
			return fail(self->err, "a %c has no closing %c; add one", quote, quote);
		if (quote == '"' && *end == '\\' && (!end[1] || !strchr("\"\\", end[1])))
			return fail_form(self);
		end += *end == *escaped;
	}

	char *plain = text_span(start, (size_t)(end - start)), *out = plain;

	for (const char *c = plain; *c; c++)
		*out++ = *(c += *c == *escaped);
	*out = 0;
	*value = plain;
	self->rest = end + 1;
	return 0;
}

/* A plain scalar ends before a comment, a colon with a blank, or one of the stops. */
static int take_scalar(struct parser *self, const char *stops, const char **value)
{
	const char *end = self->rest;

	if (*end == '"' || *end == '\'')
		return take_quoted(self, value);
	if (!*end || strchr("&*!|>{[", *end))
		return fail_form(self);
	while (*end && !strchr(stops, *end) && !(*end == ':' && is_separator(end[1])) &&
	       !(strchr(SPACES, *end) && end[1] == '#'))
		end++;
	*value = text_trimmed(text_span(self->rest, (size_t)(end - self->rest)));
	if (!**value)
		return fail_form(self);
	self->rest = end;
	return 0;
}

static bool take_sign(struct parser *self, char sign)
{
	const char *next = self->rest + strspn(self->rest, SPACES);

	if (*next != sign)
		return false;
	self->rest = next + 1;
	return true;
}

/* Reads what follows a key on its line: nothing, or a list in brackets. */
static int parse_inline_list(struct parser *self, struct conda_items *items)
{
	if (at_line_end(self))
		return 0;
	if (!take_sign(self, '['))
		return fail_form(self);
	for (skip_empty_lines(self); !take_sign(self, ']'); skip_empty_lines(self)) {
		struct conda_item item = { .line = self->line };

		if (!*self->rest)
			return fail(self->err, "a [ has no closing ]; add one");
		if (take_scalar(self, ",[]\n", &item.text) < 0)
			return -1;
		list_add(items, item);
		skip_empty_lines(self);
		if (!take_sign(self, ',') && *self->rest && *self->rest != ']')
			return fail_form(self);
	}
	return 0;
}

static int parse_item(struct parser *self, size_t indent)
{
	struct conda_item item = { .line = self->line };

	if (*self->rest != '-' || !is_separator(self->rest[1]))
		return fail_form(self);
	self->rest++;
	self->is_in_pip = self->is_in_pip && indent > self->pip_indent;
	if (at_line_end(self))
		return 0;
	if (take_scalar(self, "\n", &item.text) < 0)
		return -1;
	if (!take_sign(self, ':')) {
		list_add(self->is_in_pip ? &self->file->pip : self->section, item);
		return 0;
	}
	if (!equal(item.text, "pip") || self->section != &self->file->dependencies)
		return fail(self->err,
			    "'%.60s:' is not supported; remove it, or put the item in quotes",
			    item.text);
	self->is_in_pip = true;
	self->pip_indent = indent;
	return parse_inline_list(self, &self->file->pip);
}

static int take_key(struct parser *self, const char **key)
{
	const char *start = self->rest;

	if (take_scalar(self, "\n", key) < 0)
		return -1;
	if (take_sign(self, ':'))
		return 0;
	self->rest = start;
	return fail_form(self);
}

static int parse_variable(struct parser *self)
{
	const char *name, *value = "";

	if (take_key(self, &name) < 0 ||
	    (!at_line_end(self) && take_scalar(self, "\n", &value) < 0))
		return -1;
	if (!*name || strchr(name, '='))
		return fail(self->err, "'%.60s' cannot be the name of a variable; correct it",
			    name);
	list_add(&self->file->variables, { format("%s=%s", name, value), self->line });
	return 0;
}

static int parse_section(struct parser *self)
{
	struct conda_file *file = self->file;
	const char *key;

	if (take_key(self, &key) < 0)
		return -1;
	self->is_in_pip = false;
	self->section = equal(key, "channels")	     ? &file->channels
			: equal(key, "dependencies") ? &file->dependencies
			: equal(key, "variables")    ? &file->variables
						     : NULL;
	if (equal(key, "pip"))
		return fail(self->err,
			    "conda ignores pip: here; write '- pip:' under dependencies");
	if (self->section && self->section != &file->variables)
		return parse_inline_list(self, self->section);
	if (!self->section || (!at_line_end(self) && after(self->rest, "{}")))
		self->rest += strcspn(self->rest, "\n");
	return 0;
}

static int parse_line(struct parser *self)
{
	size_t indent = strspn(self->rest, SPACES);

	if (at_line_end(self))
		return 0;
	if (!indent && *self->rest != '-' && !after(self->rest, "..."))
		return parse_section(self);
	if (!self->section || after(self->rest, "---") || after(self->rest, "...\n")) {
		self->rest += strcspn(self->rest, "\n");
		return 0;
	}
	return self->section == &self->file->variables ? parse_variable(self)
						       : parse_item(self, indent);
}

int conda_file_parse(const char *text, struct conda_file *file, unsigned *line, struct error *err)
{
	struct parser self = { text, 1, file, .err = err };

	*file = (struct conda_file){ 0 };
	for (; *self.rest; self.line++) {
		if (parse_line(&self) < 0 || (!at_line_end(&self) && fail_form(&self) < 0)) {
			*line = self.line;
			return -1;
		}
		self.rest += *self.rest == '\n';
	}
	return 0;
}
