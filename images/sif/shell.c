#include "images/sif/shell.h"

#include <ctype.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* The values of these variables come from the shell, or differ from job to job. */
#define RUNTIME_VARIABLES                                                                          \
	"HOME USER LOGNAME PWD *UID GID RANDOM HOSTNAME *TYPE BASH* IFS PPID SECONDS"
#define BYTES_MAX (4 * MIB)

enum { NESTING_MAX = 8, VARIABLES_MAX = 2000 };

struct parser {
	struct shell *shell;
	const char *at;
	const char *assigning; /* the name before the = of this word, or NULL */
	size_t assignments;    /* words of the form NAME=VALUE in this statement so far */
	unsigned nesting;
	unsigned open_ifs;
	/* The depth, from 1, of the if whose branch is being skipped, or 0. */
	unsigned skipping_from;
};

struct shell_variable *shell_variable(struct shell *shell, const char *name)
{
	list_each (variable, &shell->variables)
		if (equal(variable->name, name))
			return variable;
	list_add(&shell->variables, { .name = name });
	return &shell->variables.items[shell->variables.count - 1];
}

static const char *name_at(const char *text)
{
	size_t length = isdigit((unsigned char)*text) ? 0 : strspn(text, NAME_CHARACTERS);

	return length ? text_span(text, length) : NULL;
}

static bool read_until(struct parser *self, const char *stops, bool quoted, const char **text);

/* Expands what follows a $: NAME, {NAME} or {NAME:-WORD}. */
static bool expand(struct parser *self, bool quoted, FILE *out)
{
	bool braced = *self->at == '{';
	const char *name = name_at(self->at += braced), *fallback = "";

	/*
	 * Two cases are left to a real shell. Unquoted and outside an assignment, the result would
	 * be split into words. In a second assignment, shells differ on whether the first has taken
	 * effect.
	 */
	if (!name || (!quoted && !self->assigning) || self->assignments > 1 ||
	    self->shell->variables.count > VARIABLES_MAX)
		return false;
	self->at += strlen(name);
	if (braced && after(self->at, ":-")) {
		self->at += 2;
		if (!read_until(self, "}", quoted, &fallback))
			return false;
	}
	if (braced && *self->at++ != '}')
		return false;

	const char *value = shell_variable(self->shell, name)->value;

	if (!value && text_matches(name, RUNTIME_VARIABLES) &&
	    !(self->assigning && equal(self->assigning, name)))
		return false;
	value = value && *value ? value : fallback;
	self->shell->bytes_made += strlen(value);
	return self->shell->bytes_made < BYTES_MAX && fputs(value, out) >= 0;
}

static bool read_part(struct parser *self, bool quoted, FILE *out)
{
	char c = *self->at++;
	const char *inner;

	/* Special and positional parameters are accepted in a branch that is skipped. */
	if (c == '$' && !(self->skipping_from && *self->at && strchr("@*#?123456789", *self->at)))
		return expand(self, quoted, out);
	if (c == '"')
		return read_until(self, "\"", true, &inner) && *self->at++ &&
		       fputs(inner, out) >= 0;
	if (c == '\'' && !quoted) {
		const char *end = strchr(inner = self->at, '\'');

		self->at = end ? end + 1 : "";
		return end && fprintf(out, "%.*s", (int)(end - inner), inner) >= 0;
	}
	if (c == '\\' && *self->at && (!quoted || strchr("$`\"\\\n", *self->at)))
		return *self->at++ == '\n' || fputc(self->at[-1], out) != EOF;
	if (c == '`' || (!quoted && strchr(self->assigning ? "|&<>()~" : "|&<>()~*?{", c)))
		return false;
	return fputc(c, out) != EOF;
}

static bool read_until(struct parser *self, const char *stops, bool quoted, const char **text)
{
	auto_free char *buffer = NULL;
	size_t size = 0;
	auto_fclose FILE *out = open_memstream(&buffer, &size);
	bool understood = out && ++self->nesting <= NESTING_MAX;

	while (understood && !strchr(stops, *self->at))
		understood = read_part(self, quoted, out);
	self->nesting--;
	if (!understood || fflush(out) != 0)
		return false;
	*text = text_copy(buffer);
	return true;
}

/* Reads up to a newline or a semicolon. */
static bool read_statement(struct parser *self, struct words *words)
{
	*words = (struct words){ 0 };
	self->assignments = 0;
	for (;;) {
		const char *word;

		while (*self->at == ' ' || *self->at == '\t' || after(self->at, "\\\n"))
			self->at += *self->at == '\\' ? 2 : 1;
		if (*self->at == '#')
			self->at = strchrnul(self->at, '\n');
		if (strchr("\n;", *self->at)) {
			self->at += *self->at != 0;
			return true;
		}

		const char *name = name_at(self->at);

		self->assigning = name && self->at[strlen(name)] == '=' ? name : NULL;
		self->assignments += self->assigning != NULL;
		if (!read_until(self, " \t\n;", false, &word))
			return false;
		list_add(words, word);
	}
}

static bool set_variables(struct shell *shell, const char *const *words, bool export, bool unset)
{
	for (; *words; words++) {
		const char *name = name_at(*words), *rest = name ? *words + strlen(name) : "-";

		if ((*rest && *rest != '=') || shell->variables.count > VARIABLES_MAX)
			return false;

		struct shell_variable *variable = shell_variable(shell, name);

		variable->value = unset ? NULL : *rest ? rest + 1 : variable->value;
		variable->exported = !unset && (variable->exported || export);
	}
	return true;
}

static bool open_if(struct parser *self, const struct words *words)
{
	const char *const *word = words->items;

	self->open_ifs++;
	if (self->skipping_from)
		return true;
	if (!(words->count == 4 && equal(word[1], "test")) &&
	    !(words->count == 5 && equal(word[1], "[") && equal(word[4], "]")))
		return false;
	if (equal(word[2], "-n") != (*word[3] != 0))
		self->skipping_from = self->open_ifs;
	return text_matches(word[2], "-n -z");
}

static bool execute(struct parser *self, const struct words *words)
{
	const char *verb = words->items[0];
	bool own_branch = self->skipping_from == self->open_ifs;

	if (equal(verb, "if"))
		return open_if(self, words);
	if (text_matches(verb, "then else fi")) {
		if (words->count > 1 || !self->open_ifs)
			return false;
		if (equal(verb, "else") && (own_branch || !self->skipping_from))
			self->skipping_from = own_branch ? 0 : self->open_ifs;
		if (equal(verb, "fi") && self->skipping_from == self->open_ifs--)
			self->skipping_from = 0;
		return true;
	}
	if (self->skipping_from)
		return !equal(verb, "do") && !(own_branch && equal(verb, "elif"));
	if (text_matches(verb, "export unset"))
		return set_variables(self->shell, words->items + 1, *verb == 'e', *verb == 'u');
	return self->assignments == words->count &&
	       set_variables(self->shell, words->items, false, false);
}

bool shell_run(struct shell *shell, const char *script)
{
	struct parser parser = { .shell = shell, .at = script };
	struct words words;

	while (*parser.at)
		if (!read_statement(&parser, &words) || (words.count && !execute(&parser, &words)))
			return false;
	return !parser.open_ifs;
}

bool shell_split(const char *line, struct words *words)
{
	struct shell shell = { 0 };
	struct parser parser = { .shell = &shell, .at = line };

	return read_statement(&parser, words) && !*parser.at;
}
