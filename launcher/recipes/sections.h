/* Splits an Apptainer definition file into stages and sections, and expands {{ arguments }}. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct line {
	const char *text;
	unsigned number;
};

struct lines LIST_OF(struct line);

/* A stage's header is a section with an empty name. */
struct section {
	const char *name;    /* in lower case, without its % */
	const char *heading; /* the rest of the % line, which options holds as words */
	struct words options;
	unsigned number;
	struct lines body;
};

struct sections LIST_OF(struct section);
struct written_stages LIST_OF(struct sections);

/* arguments are NAME=VALUE, and each has to be used. path is only for messages. */
int sections_parse(const char *path, const char *text, const struct words *arguments,
		   struct written_stages *stages, struct error *err);

/* Returns the body, with a newline after each line. */
const char *section_text(const struct section *section);
/* Splits the line into words, up to any comment. A word in quotes may contain blanks. */
int line_words(const struct line *line, struct words *words, struct error *err);
