/* What jansson leaves to its callers. Getters accept NULL, and values of the wrong type. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "runtime/base/file.h"

/* The values that these three give are lasting. */
json_t *json_parse(const struct bytes *text, struct error *err);
json_t *json_parse_text(const char *text, struct error *err);
json_t *json_permanent(json_t *value);

/* NULL unless the member is a string that is not empty. */
const char *json_text_at(const json_t *object, const char *key);
/* 0 unless the member is a whole number above 0. */
uint64_t json_count_at(const json_t *object, const char *key);
/* The strings of an array. */
struct words json_words_at(const json_t *object, const char *key);

/* JSON is UTF-8 and Unix strings need not be: if text is not, it is escaped. NULL gives null. */
json_t *json_from_text(const char *text);
bool json_can_hold(const char *text);
json_t *json_from_words(const struct words *words);

/* Indented, with a newline, lasting. */
const char *json_format(const json_t *value);
/* The same, on standard output. */
void json_print(const json_t *value);
