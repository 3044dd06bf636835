/* Splits the text of a Dockerfile's instruction into words. It expands no variable. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#define BLANKS " \t\v\f\r"
#define DIGITS "0123456789"

/* Returns the first word of *text, and moves *text to the next word. */
const char *word_take(const char **text);
/* Works like word_take, but blanks in quotes or after a backslash belong to the word. */
const char *word_take_quoted(const char **text);
/* Returns all the words that one of the two functions above finds. */
struct words words_take_all(const char *text, const char *(*take)(const char **text));
/* Removes the quotes and the backslashes that escape a character. */
const char *word_unquoted(const char *word);
const char *word_in_upper_case(const char *word);
const char *word_in_lower_case(const char *word);
/* Returns 1 if text is a JSON array of strings, and 0 if it is no JSON array. */
int words_from_json_array(const char *text, struct words *words, struct error *err);
