#include "images/build/ignore.h"

#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

enum { PATTERN_MAX = 1024, TOKENS_MAX = 2 * PATTERN_MAX };

/* A pattern is a row of tokens. Matching tracks all the tokens that it may have reached. */
enum token_kind {
	TOKEN_CHARACTER,
	TOKEN_CLASS,	/* one character but a slash: "?" or "[a-z]" */
	TOKEN_STAR,	/* any text without a slash */
	TOKEN_ANYTHING, /* any text */
	TOKEN_OPTIONAL, /* the next two tokens may be skipped */
};

struct range {
	uint32_t first, last;
};

struct token {
	enum token_kind kind;
	uint32_t character;
	bool is_negated;
	struct LIST_OF(struct range) ranges;
};

struct ignore_rule {
	struct LIST_OF(struct token) tokens;
	bool is_exception;
};

/* Returns the bytes of one UTF-8 character as a number. Such numbers sort as the characters do. */
static uint32_t take_character(const char **text)
{
	uint32_t character = (unsigned char)*(*text)++;
	bool has_more = character >= 0xc0;

	while (has_more && character < 1U << 24 && (**text & 0xc0) == 0x80)
		character = character << 8 | (unsigned char)*(*text)++;
	return character;
}

/* Returns 0 if the pattern ends instead. */
static uint32_t take_escaped(const char **pattern)
{
	*pattern += **pattern == '\\';
	return **pattern ? take_character(pattern) : 0;
}

static int parse_class(const char **pattern, struct token *token, struct error *err)
{
	token->is_negated = **pattern == '^';
	*pattern += token->is_negated;
	while (**pattern != ']' || !token->ranges.count) {
		uint32_t first = **pattern == ']' ? 0 : take_escaped(pattern), last = first;

		if (first && **pattern == '-' && (*pattern)[1] != ']') {
			++*pattern;
			last = take_escaped(pattern);
		}
		if (!first || last < first)
			return fail(err,
				    "a [ starts no set such as [a-z]; write \\[ for a bracket");
		list_add(&token->ranges, { first, last });
	}
	++*pattern;
	return 0;
}

/* "**" stands for any directories. Last, or first and before plain text, it is any text. */
static void parse_double_star(const char **pattern, struct ignore_rule *rule)
{
	bool has_slash = **pattern == '/';

	*pattern += has_slash;
	if (!**pattern || (!has_slash && !rule->tokens.count && !strpbrk(*pattern, "*?[\\"))) {
		list_add(&rule->tokens, { .kind = TOKEN_ANYTHING });
		return;
	}
	list_add(&rule->tokens, { .kind = TOKEN_OPTIONAL });
	list_add(&rule->tokens, { .kind = TOKEN_ANYTHING });
	list_add(&rule->tokens, { TOKEN_CHARACTER, .character = '/' });
}

static int parse_token(const char **pattern, struct ignore_rule *rule, struct error *err)
{
	struct token token = { TOKEN_CLASS, .is_negated = true };
	char first = **pattern;

	if (after(*pattern, "**")) {
		*pattern += strlen("**");
		parse_double_star(pattern, rule);
		return 0;
	}
	if (strchr("*?[", first))
		++*pattern;
	else
		token = (struct token){ TOKEN_CHARACTER, .character = take_escaped(pattern) };
	if (first == '*')
		token.kind = TOKEN_STAR;
	if (first == '[' && parse_class(pattern, &token, err) < 0)
		return -1;
	if (token.kind == TOKEN_CHARACTER && !token.character)
		return fail(err, "the pattern ends in a backslash; separate directories with /");
	list_add(&rule->tokens, token);
	return 0;
}

/* Returns the pattern without "." and needless slashes, or NULL if it leads out of the context. */
static const char *normal_pattern(const char *pattern)
{
	/* No pattern can name this directory, so one that leaves it does not come back. */
	const char *context = *pattern == '/' ? "/" : "/\n";

	return path_below(path_normal(context, pattern), context);
}

static int parse_line(const char *line, struct ignore_rules *rules, struct error *err)
{
	const char *pattern = text_trimmed(line);
	struct ignore_rule rule = { .is_exception = *pattern == '!' };

	if (*line == '#' || !*pattern)
		return 0;
	pattern = text_trimmed(pattern + rule.is_exception);
	if (!*pattern)
		return fail(err, "no pattern follows the !; add one, or remove the line");
	if (strlen(pattern) > PATTERN_MAX)
		return fail(err, "the pattern is longer than %d bytes; shorten it", PATTERN_MAX);
	if (rules->count == LIST_ITEMS_MAX)
		return fail(err, "there are more than %d patterns; use wildcards", LIST_ITEMS_MAX);
	for (pattern = normal_pattern(pattern); pattern && *pattern;)
		if (parse_token(&pattern, &rule, err) < 0)
			return -1;
	if (rule.tokens.count)
		list_add(rules, rule);
	return 0;
}

int ignore_parse(const char *text, struct ignore_rules *rules, struct error *err)
{
	struct words lines = text_split(text + user_text_bom_length(text, strlen(text)), '\n');

	*rules = (struct ignore_rules){ 0 };
	list_each (line, &lines)
		if (parse_line(*line, rules, err) < 0)
			return fail_within(err, "line %td", line - lines.items + 1);
	return 0;
}

static bool token_takes(const struct token *token, uint32_t character)
{
	if (token->kind == TOKEN_CHARACTER)
		return token->character == character;
	if (token->kind == TOKEN_OPTIONAL || (character == '/' && token->kind != TOKEN_ANYTHING))
		return false;
	list_each (range, &token->ranges)
		if (character >= range->first && character <= range->last)
			return !token->is_negated;
	return token->is_negated || token->kind != TOKEN_CLASS;
}

static bool token_repeats(const struct token *token)
{
	return token->kind == TOKEN_STAR || token->kind == TOKEN_ANYTHING;
}

/* Also marks the tokens that can be reached without taking a character. */
static void skip_empty(const struct ignore_rule *rule, bool *reached)
{
	for (size_t i = 0; i < rule->tokens.count; i++) {
		const struct token *token = &rule->tokens.items[i];

		if (reached[i] && (token_repeats(token) || token->kind == TOKEN_OPTIONAL))
			reached[i + 1] = true;
		if (reached[i] && token->kind == TOKEN_OPTIONAL)
			reached[i + 3] = true;
	}
}

/* Takes one character, and returns whether the rule can still match. */
static bool advance(const struct ignore_rule *rule, bool *reached, uint32_t character)
{
	bool is_alive = false;

	reached[rule->tokens.count] = false;
	for (size_t i = rule->tokens.count; i-- > 0;) {
		const struct token *token = &rule->tokens.items[i];
		bool takes = reached[i] && token_takes(token, character);

		reached[i] = takes && token_repeats(token);
		reached[i + 1] |= takes;
		is_alive |= takes;
	}
	skip_empty(rule, reached);
	return is_alive;
}

enum match { MATCH_NONE, MATCH_MAYBE_BELOW, MATCH_PATH_OR_PARENT };

static enum match match_rule(const struct ignore_rule *rule, const char *path)
{
	bool reached[TOKENS_MAX + 1];

	memset(reached, 0, rule->tokens.count + 1);
	reached[0] = true;
	skip_empty(rule, reached);
	for (;;) {
		if ((!*path || *path == '/') && reached[rule->tokens.count])
			return MATCH_PATH_OR_PARENT;
		if (!*path)
			return advance(rule, reached, '/') ? MATCH_MAYBE_BELOW : MATCH_NONE;
		if (!advance(rule, reached, take_character(&path)))
			return MATCH_NONE;
	}
}

bool ignore_excludes(const struct ignore_rules *rules, const char *relative_path)
{
	for (size_t i = rules->count; *relative_path && i-- > 0;)
		if (match_rule(&rules->items[i], relative_path) == MATCH_PATH_OR_PARENT)
			return !rules->items[i].is_exception;
	return false;
}

bool ignore_may_include_below(const struct ignore_rules *rules, const char *excluded_directory)
{
	for (size_t i = rules->count; i-- > 0;) {
		enum match match = match_rule(&rules->items[i], excluded_directory);

		if (match == MATCH_PATH_OR_PARENT ||
		    (match == MATCH_MAYBE_BELOW && rules->items[i].is_exception))
			return rules->items[i].is_exception;
	}
	return true;
}
