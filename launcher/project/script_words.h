/* Picks from a script the words that may name a file that the script runs. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

enum use {
	USE_COMMAND,	 /* first in a command, so a bare name is looked up on PATH */
	USE_ARGUMENT,	 /* of a program that may run it, as srun and xargs do */
	USE_SHELL,	 /* bash x.sh, source x.sh */
	USE_INTERPRETER, /* python x.py, import x, a Makefile */
	USE_DATA,	 /* cat x.sh */
	USE_DIRECTORY,	 /* cd x */
	USE_SEARCH_PATH, /* PATH=x */
};

struct script_word {
	const char *text;
	enum use use;
	bool follows_value; /* as /x.sh does in "$(dirname "$0")"/x.sh */
};

struct script_words LIST_OF(struct script_word);

/* No language is parsed: in shell, Python, R and make alike, a file's name stands between blanks,
 * quotes, brackets and commas. */
struct script_words script_words_of_text(const char *text);
/* Like script_words_of_text, for the arguments of a command. */
struct script_words script_words_of_arguments(const struct words *command);
