/* Reads the lines of a Dockerfile: it joins continued lines, drops comments and finds heredocs. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct line_reader {
	const char *rest;
	unsigned number; /* of the last line that was read */
	bool has_syntax_directive;
};

struct heredoc {
	const char *name; /* without its quotes */
	const char *body; /* as written */
	bool is_quoted, strips_tabs;
};

struct heredocs LIST_OF(struct heredoc);

/* Reads the parser directives at the top, such as "# syntax=". */
int lines_read_directives(struct line_reader *reader, struct error *err);
/* Returns the next instruction as one trimmed line, or NULL at the end. */
const char *lines_next(struct line_reader *reader, unsigned *first_number);
/*
 * Reads the body of each heredoc that the words of an instruction open. The words that open none
 * are added to others.
 */
int lines_read_heredocs(struct line_reader *reader, const struct words *words,
			struct heredocs *heredocs, struct words *others, struct error *err);
/* Returns the body, without its leading tabs if it was opened with "<<-". */
const char *heredoc_text(const struct heredoc *heredoc);
/* Gives the name for a heredoc that becomes a file, and fails if no file can have it. */
int heredoc_file_name(const struct heredoc *heredoc, const char **name, struct error *err);
