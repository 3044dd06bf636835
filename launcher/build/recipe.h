/* What a build is to do, whatever syntax it was written in. */
#pragma once

#include "runtime/base/json.h"

enum step_kind {
	STEP_COPY,   /* source, a pattern on the host or in an earlier stage, to destination */
	STEP_WRITE,  /* text to destination */
	STEP_APPEND, /* likewise */
	STEP_RUN,    /* text, as a file that is given to the interpreter */
};

struct build_step {
	enum step_kind kind;
	const char *origin; /* the file and line */
	const char *source, *destination, *text;
	size_t from_stage; /* counted from 1; 0: the host */
	mode_t mode;
	struct words interpreter;
};

struct build_stage {
	const char *origin;
	const char *name; /* or NULL */
	const char *base; /* an image; NULL: none */
	struct LIST_OF(struct build_step) steps;
	json_t *labels;
	struct words variables; /* for its steps */
	struct words test;	/* a command that the finished image has to pass; or none */
};

/* The last is the one that is saved. */
struct recipe LIST_OF(struct build_stage);

/* In a step's /tmp, which all steps of a stage share: lines of NAME VALUE that become labels. */
#define RECIPE_LABELS "/tmp/.berth-labels"

void recipe_add_labels(json_t *labels, const char *lines);
