/*
 * Stores text in JSON so that it comes back byte for byte. Text that is not UTF-8 becomes an object
 * {"hex": DIGITS}.
 */
#pragma once

#include "runtime/base/json.h"

/* NULL sets nothing. */
void json_set_exact(json_t *object, const char *key, const char *text);
void json_set_exact_words(json_t *object, const char *key, const struct words *words);
/* Returns NULL unless the member holds text, which may be empty. */
const char *json_exact_at(const json_t *object, const char *key);
struct words json_exact_words_at(const json_t *object, const char *key);
