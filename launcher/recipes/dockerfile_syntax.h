/* Parses a Dockerfile into instructions, and checks what can be checked without its variables. */
#pragma once

#include "launcher/recipes/dockerfile_lines.h"

enum { INSTRUCTIONS_MAX = 2000 };

enum keyword {
	KEYWORD_ADD,
	KEYWORD_ARG,
	KEYWORD_CMD,
	KEYWORD_COPY,
	KEYWORD_ENTRYPOINT,
	KEYWORD_ENV,
	KEYWORD_EXPOSE,
	KEYWORD_FROM,
	KEYWORD_HEALTHCHECK,
	KEYWORD_LABEL,
	KEYWORD_MAINTAINER,
	KEYWORD_ONBUILD,
	KEYWORD_RUN,
	KEYWORD_SHELL,
	KEYWORD_STOPSIGNAL,
	KEYWORD_USER,
	KEYWORD_VOLUME,
	KEYWORD_WORKDIR,
};

struct instruction {
	enum keyword keyword;
	const char *name; /* the keyword in upper case */
	unsigned line;
	const char *text;   /* one line, and then the heredocs */
	struct words flags; /* NAME=VALUE, without the dashes */
	/*
	 * These keep their quotes and variables. ENV and LABEL have names and values in turn. A
	 * command that is not JSON is one operand, and so is ONBUILD's trigger. HEALTHCHECK has CMD
	 * or NONE first. COPY's heredocs are not among them.
	 */
	struct words operands;
	bool is_json;
	struct heredocs heredocs;
	bool is_only_heredoc;	   /* as in RUN <<EOF */
	bool has_syntax_directive; /* its file starts with "# syntax=" */
};

struct instructions LIST_OF(struct instruction);

/* On failure, *line is the line of the mistake. */
int instructions_parse(const char *text, struct instructions *instructions, unsigned *line,
		       struct error *err);
/* Parses the text that an ONBUILD has recorded. */
int instruction_parse_trigger(const char *text, struct instruction *trigger, struct error *err);
/* Fails if the instruction has a flag that Docker knows and berth does not support. */
int instruction_check_support(const struct instruction *instruction, struct error *err);
/* Returns the first line and then each heredoc with its last line, as a shell reads them. */
const char *instruction_with_heredocs(const struct instruction *instruction, const char *first);
