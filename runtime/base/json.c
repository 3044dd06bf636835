#include "runtime/base/json.h"

#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

json_t *json_permanent(json_t *value)
{
	*(json_t **)allocate_permanent(sizeof(json_t *)) = value;
	return value;
}

json_t *json_parse(const struct bytes *text, struct error *err)
{
	size_t skip = user_text_bom_length(text->data, text->size);
	json_error_t problem;
	json_t *value = json_loadb(text->data + skip, text->size - skip, 0, &problem);

	if (!value) {
		/* jansson quotes the input after this word, and the input may be a password. */
		char *quotation = strstr(problem.text, " near '");

		if (quotation)
			*quotation = 0;
		error_set(err, "not valid JSON at line %d, column %d: %s", problem.line,
			  problem.column, problem.text);
		return NULL;
	}
	return json_permanent(value);
}

json_t *json_parse_text(const char *text, struct error *err)
{
	return json_parse(&(struct bytes){ (char *)text, strlen(text) }, err);
}

const char *json_text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

uint64_t json_count_at(const json_t *object, const char *key)
{
	json_int_t number = json_integer_value(json_object_get(object, key));

	return number > 0 ? (uint64_t)number : 0;
}

struct words json_words_at(const json_t *object, const char *key)
{
	struct words words = { 0 };
	const json_t *item;
	size_t index;

	json_array_foreach (json_object_get(object, key), index, item)
		if (json_is_string(item))
			list_add(&words, json_string_value(item));
	return words;
}

json_t *json_from_text(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();

	return string ? string : json_string(text_printable(text));
}

bool json_can_hold(const char *text)
{
	json_t *string = json_string(text);

	json_decref(string);
	return string != NULL;
}

json_t *json_from_words(const struct words *words)
{
	json_t *array = json_array();

	list_each (word, words)
		json_array_append_new(array, json_from_text(*word));
	return array;
}

const char *json_format(const json_t *value)
{
	auto_free char *text =
		json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));

	return format("%s\n", text ? text : "null");
}

const char *json_format_compact(const json_t *value)
{
	auto_free char *text =
		json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));

	return text_copy(text ? text : "null");
}

void json_print(const json_t *value)
{
	fputs(json_format(value), stdout);
}
