#include "launcher/recipes/dockerfile_expansion.h"

#include <ctype.h>

#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { NESTING_MAX = 32 };

struct expander {
	const struct scope *scope;
	const char *rest;
	bool keeps_quotes;
	bool splits; /* a blank that is not quoted is written as a NUL */
	unsigned depth;
	char *output;
	size_t length, capacity;
	struct error *err;
};

bool scope_leaves_open(const struct scope *scope, const char *value)
{
	return scope->is_partial && strstr(value, "${");
}

int scope_count(const struct scope *scope, size_t size, struct error *err)
{
	*scope->produced += size;
	if (*scope->produced > EXPANSION_MAX)
		return fail(err, "the Dockerfile expands to more than %s; move long texts to files",
			    human_size(EXPANSION_MAX).text);
	return 0;
}

static int append(struct expander *self, const char *text, size_t length, bool is_quoted)
{
	if (scope_count(self->scope, length, self->err) < 0)
		return -1;
	if (self->length + length >= self->capacity) {
		self->capacity = 2 * (self->length + length) + 64;
		self->output = reallocate(self->output, self->capacity);
	}
	for (size_t i = 0; i < length; i++) {
		bool separates = self->splits && !is_quoted && strchr(BLANKS "\n", text[i]);

		self->output[self->length++] = separates ? 0 : text[i];
	}
	return 0;
}

static int append_text(struct expander *self, const char *text, bool is_quoted)
{
	return append(self, text, strlen(text), is_quoted);
}

/* As in a shell, a name is letters and digits, or only digits, or one of a few signs. */
static const char *take_name(struct expander *self)
{
	const char *start = self->rest;

	if (isdigit((unsigned char)*start))
		self->rest += strspn(start, DIGITS);
	else if (*start && strchr("@*#?-$!", *start))
		self->rest++;
	else
		while (isalnum((unsigned char)*self->rest) || *self->rest == '_')
			self->rest++;
	return text_span(start, (size_t)(self->rest - start));
}

static const char *look_up(const struct expander *self, const char *name)
{
	const char *value = variable_get(&self->scope->variables, name);

	return !value && self->scope->is_partial ? format("${%s}", name) : value;
}

static int append_variable(struct expander *self, const char *name, bool is_quoted)
{
	const char *value = look_up(self, name);

	return append_text(self, value ? value : "", is_quoted);
}

static int expand_until(struct expander *self, char stop);

/* Expands ${NAME-WORD}, ${NAME+WORD} or ${NAME?WORD}. With a colon, empty counts as unset. */
static int expand_choice(struct expander *self, const char *name, bool has_colon, bool is_quoted)
{
	char sign = *self->rest++;
	size_t start = self->length;

	if (++self->depth > NESTING_MAX)
		return fail(self->err, "${...} is nested more than %d deep; use an ARG for a part",
			    NESTING_MAX);
	if (expand_until(self, '}') < 0)
		return -1;
	self->depth--;

	const char *value = look_up(self, name);
	bool is_set = value && (*value || !has_colon);

	if (sign == '?' && !is_set) {
		const char *message = text_span(self->output + start, self->length - start);

		return fail(self->err,
			    "%s is not set%s%s; declare it with ARG, and give it a value", name,
			    *message ? ": " : "", message);
	}
	if (sign == '+' && is_set && self->scope->is_partial &&
	    !variable_get(&self->scope->variables, name))
		return append_text(self, value, is_quoted);
	if (is_set == (sign == '+'))
		return 0;
	self->length = start;
	return is_set ? append_text(self, value, is_quoted) : 0;
}

static int expand_braces(struct expander *self, bool is_quoted)
{
	const char *name = take_name(self);
	bool has_colon = *self->rest == ':';
	char sign = self->rest[has_colon];

	if (!sign)
		return fail(self->err, "${%s has no closing }; add one", name);
	if (!*name)
		return fail(self->err, "${ is not followed by a name; write \\$ for a dollar sign");
	if (sign == '}' && !has_colon) {
		self->rest++;
		return append_variable(self, name, is_quoted);
	}
	if (!strchr("-+?", sign))
		return fail(self->err,
			    "${%s%s%c...} is not supported; berth expands ${X}, ${X:-WORD}, "
			    "${X:+WORD} and ${X:?WORD}, so compute the value in a RUN",
			    name, has_colon ? ":" : "", sign);
	self->rest += has_colon;
	return expand_choice(self, name, has_colon, is_quoted);
}

static int expand_dollar(struct expander *self, bool is_quoted)
{
	if (*self->rest == '{') {
		self->rest++;
		return expand_braces(self, is_quoted);
	}

	const char *name = take_name(self);

	return *name ? append_variable(self, name, is_quoted) : append_text(self, "$", true);
}

static int fail_open_quote(struct expander *self, char quote)
{
	return fail(self->err, "a %c has no closing %c; add one, or write \\%c", quote, quote,
		    quote);
}

static int expand_single_quoted(struct expander *self)
{
	const char *start = self->rest, *end = strchr(start, '\'');

	if (!end)
		return fail_open_quote(self, '\'');
	self->rest = end + 1;
	return append(self, start, (size_t)(end - start), true);
}

static int expand_double_quoted(struct expander *self)
{
	while (*self->rest) {
		const char *c = self->rest++;

		if (*c == '"')
			return 0;
		if (*c == '\\' && c[1] && strchr("\"$\\", c[1])) {
			if (append(self, self->rest++, 1, true) < 0)
				return -1;
		} else if ((*c == '$' ? expand_dollar(self, true) : append(self, c, 1, true)) < 0) {
			return -1;
		}
	}
	return fail_open_quote(self, '"');
}

static int expand_next(struct expander *self)
{
	const char *c = self->rest++;

	if (*c == '$')
		return expand_dollar(self, false);
	if (*c == '\\')
		return *self->rest ? append(self, self->rest++, 1, true) : 0;
	if (*c == '\'' && !self->keeps_quotes)
		return expand_single_quoted(self);
	if (*c == '"' && !self->keeps_quotes)
		return expand_double_quoted(self);
	return append(self, c, 1, false);
}

static int expand_until(struct expander *self, char stop)
{
	while (*self->rest && *self->rest != stop)
		if (expand_next(self) < 0)
			return -1;
	if (*self->rest != stop)
		return fail(self->err, "a ${ has no closing }; add one");
	self->rest += stop != 0;
	return 0;
}

static int expand(struct expander self, struct bytes *result)
{
	int status = append(&self, "", 0, true) < 0 ? -1 : expand_until(&self, 0);
	auto_free char *output = self.output;

	if (status < 0)
		return -1;
	*result = (struct bytes){ text_span(output, self.length), self.length };
	return 0;
}

int expand_word(const struct scope *scope, const char *word, const char **result, struct error *err)
{
	struct bytes expanded;

	if (expand((struct expander){ scope, word, .err = err }, &expanded) < 0)
		return fail_within(err, "expand %.80s", word);
	*result = expanded.data;
	return 0;
}

int expand_fields(const struct scope *scope, const char *word, struct words *fields,
		  struct error *err)
{
	struct bytes expanded;

	if (expand((struct expander){ scope, word, .splits = true, .err = err }, &expanded) < 0)
		return fail_within(err, "expand %.80s", word);
	for (size_t at = 0; at < expanded.size; at += strlen(expanded.data + at) + 1)
		if (expanded.data[at])
			list_add(fields, expanded.data + at);
	return 0;
}

int expand_heredoc(const struct scope *scope, const char *body, const char **result,
		   struct error *err)
{
	struct bytes expanded;

	if (expand((struct expander){ scope, body, .keeps_quotes = true, .err = err }, &expanded) <
	    0)
		return fail_advice(err, "to keep a heredoc as it is, put its name in quotes");
	*result = expanded.data;
	return 0;
}
