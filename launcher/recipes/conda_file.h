/* Parses conda's environment.yml. It knows only the part of YAML that such files use. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct conda_item {
	const char *text;
	unsigned line;
};

struct conda_items LIST_OF(struct conda_item);

struct conda_file {
	struct conda_items channels, dependencies;
	struct conda_items pip;	      /* the lines of a requirements file */
	struct conda_items variables; /* NAME=VALUE */
};

/* On failure, *line is the line of the mistake. */
int conda_file_parse(const char *text, struct conda_file *file, unsigned *line, struct error *err);
