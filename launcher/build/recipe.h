/* The stages and steps of a build, independent of the syntax that they were written in. */
#pragma once

#include "runtime/base/json.h"

enum step_kind {
	STEP_COPY,   /* copies source, a pattern on the host or in a stage, to destination */
	STEP_WRITE,  /* writes text to destination */
	STEP_APPEND, /* appends text to destination */
	STEP_RUN,    /* runs the interpreter on a file that holds text */
};

struct build_step {
	enum step_kind kind;
	const char *origin; /* the file and line */
	const char *source, *destination, *text;
	size_t from_stage; /* counted from 1; 0 means the host */
	mode_t mode;
	struct words interpreter;
};

struct build_stage {
	const char *origin;
	const char *name; /* or NULL */
	const char *base; /* an image, or NULL to start from an empty root */
	struct LIST_OF(struct build_step) steps;
	json_t *labels;
	struct words variables; /* set for the stage's steps */
	struct words test;	/* a command that the finished image has to pass; may be empty */
};

/* Only the last stage is saved. */
struct recipe LIST_OF(struct build_stage);

/* Lines of NAME VALUE in this file become labels. All steps of a stage share one /tmp. */
#define RECIPE_LABELS "/tmp/.berth-labels"

void recipe_add_labels(json_t *labels, const char *lines);
