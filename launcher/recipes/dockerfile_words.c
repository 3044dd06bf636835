#include "launcher/recipes/dockerfile_words.h"

#include <ctype.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

static const char *take_span(const char **text, size_t length)
{
	const char *word = text_span(*text, length);

	*text += length;
	*text += strspn(*text, BLANKS);
	return word;
}

const char *word_take(const char **text)
{
	return take_span(text, strcspn(*text, BLANKS));
}

/* Returns the quote that is open after a character, given the one that was open before it. */
static char quote_after(char quote, char c)
{
	if (quote)
		return c == quote ? 0 : quote;
	return c == '\'' || c == '"' ? c : 0;
}

const char *word_take_quoted(const char **text)
{
	const char *end = *text;

	for (char quote = 0; *end && (quote || !strchr(BLANKS, *end)); end++) {
		if (*end == '\\' && quote != '\'' && end[1])
			end++;
		else
			quote = quote_after(quote, *end);
	}
	return take_span(text, (size_t)(end - *text));
}

struct words words_take_all(const char *text, const char *(*take)(const char **text))
{
	struct words words = { 0 };

	for (text += strspn(text, BLANKS); *text;)
		list_add(&words, take(&text));
	return words;
}

const char *word_unquoted(const char *word)
{
	char *plain = allocate_permanent(strlen(word) + 1), *end = plain;

	for (char quote = 0; *word; word++) {
		if (*word == '\\' && quote != '\'' && word[1])
			*end++ = *++word;
		else if (quote_after(quote, *word) != quote)
			quote = quote_after(quote, *word);
		else
			*end++ = *word;
	}
	return plain;
}

static const char *converted(const char *word, int (*convert)(int))
{
	char *copy = text_copy(word);

	for (char *c = copy; *c; c++)
		*c = (char)convert((unsigned char)*c);
	return copy;
}

const char *word_in_upper_case(const char *word)
{
	return converted(word, toupper);
}

const char *word_in_lower_case(const char *word)
{
	return converted(word, tolower);
}

int words_from_json_array(const char *text, struct words *words, struct error *err)
{
	if (*text != '[')
		return 0;

	json_error_t problem;
	json_t *array = json_permanent(json_loads(text, 0, &problem)), *item;
	size_t index;

	/* Such an array would otherwise go to the shell, which was never meant. */
	if (!array && text[1 + strspn(text + 1, BLANKS)] == '"' &&
	    (json_error_code(&problem) == json_error_invalid_utf8 ||
	     json_error_code(&problem) == json_error_null_character))
		return fail(err, "the JSON array holds a NUL or invalid UTF-8; save it as UTF-8");
	json_array_foreach (array, index, item) {
		if (!json_is_string(item))
			return fail(err,
				    "item %zu of the JSON array is no string; put it in quotes",
				    index + 1);
		list_add(words, json_string_value(item));
	}
	return array != NULL;
}
