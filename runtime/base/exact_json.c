#include "runtime/base/exact_json.h"

#include <stdio.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static json_t *encode(const char *text)
{
	json_t *string = json_string(text);

	if (string)
		return string;

	auto_free char *digits = allocate(2 * strlen(text) + 1);

	for (size_t i = 0; text[i]; i++)
		sprintf(digits + 2 * i, "%02x", (unsigned char)text[i]);
	return json_pack("{ss}", "hex", digits);
}

static const char *decode(const json_t *value)
{
	const char *digits = json_text_at(value, "hex");

	if (!digits)
		return json_string_value(value);

	size_t size = strlen(digits) / 2;
	char *text = allocate_permanent(size + 1);

	for (size_t i = 0; i < size; i++)
		text[i] = (char)strtoul((char[]){ digits[2 * i], digits[2 * i + 1], 0 }, NULL, 16);
	return text;
}

void json_set_exact(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, encode(text));
}

void json_set_exact_words(json_t *object, const char *key, const struct words *words)
{
	json_t *array = json_array();

	list_each (word, words)
		json_array_append_new(array, encode(*word));
	json_object_set_new(object, key, array);
}

const char *json_exact_at(const json_t *object, const char *key)
{
	return decode(json_object_get(object, key));
}

struct words json_exact_words_at(const json_t *object, const char *key)
{
	struct words words = { 0 };
	const json_t *item;
	size_t index;

	json_array_foreach (json_object_get(object, key), index, item)
		words_add(&words, decode(item));
	return words;
}
