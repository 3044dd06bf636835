/* The syntax of an Apptainer definition file: stages, their headers and sections, and {{ arguments
 * }}. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct line {
	const char *text;
	unsigned number;
};

struct lines LIST_OF(struct line);

/* A stage's header is one without a name. */
struct section {
	const char *name;    /* in lower case, without its % */
	const char *heading; /* the rest of that line, and its words: */
	struct words options;
	unsigned number;
	struct lines body;
};

struct sections LIST_OF(struct section);
struct written_stages LIST_OF(struct sections);

/* arguments are NAME=VALUE, and each has to be used. path is only for messages. */
int sections_parse(const char *path, const char *text, const struct words *arguments,
		   struct written_stages *stages, struct error *err);

/* With a newline after each line. */
const char *section_text(const struct section *section);
/* Its words, of which one in quotes may have blanks, up to any comment. */
int line_words(const struct line *line, struct words *words, struct error *err);
