/* Helpers on top of jansson. The getters accept NULL and values of the wrong type. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "runtime/base/file.h"

/* These three functions return permanent values. */
json_t *json_parse(const struct bytes *text, struct error *err);
json_t *json_parse_text(const char *text, struct error *err);
json_t *json_permanent(json_t *value);

/* Returns NULL unless the member is a non-empty string. */
const char *json_text_at(const json_t *object, const char *key);
/* Returns 0 unless the member is a positive integer. */
uint64_t json_count_at(const json_t *object, const char *key);
/* Returns the strings in a member that is an array. */
struct words json_words_at(const json_t *object, const char *key);

/* Escapes text that is not valid UTF-8, which JSON requires. NULL becomes JSON's null. */
json_t *json_from_text(const char *text);
bool json_can_hold(const char *text);
json_t *json_from_words(const struct words *words);

/* Returns indented JSON with a final newline, in permanent memory. */
const char *json_format(const json_t *value);
/* Returns JSON on one line, in ASCII. */
const char *json_format_compact(const json_t *value);
/* Prints the result of json_format on standard output. */
void json_print(const json_t *value);
