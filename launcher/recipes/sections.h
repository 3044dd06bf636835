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

/*
 * Joins the sections of one name, and of one app unless that is NULL. The result's number is 0 if
 * they are missing or blank.
 */
struct section sections_joined(const struct sections *sections, const char *name, const char *app);
/* Returns a text such as "lab.def, line 3". */
const char *line_origin(const char *path, unsigned number);
/* Returns the body, with a newline after each line. */
const char *section_text(const struct section *section);
/* Splits the line into words, up to any comment. A word in quotes may contain blanks. */
int line_words(const struct line *line, struct words *words, struct error *err);
