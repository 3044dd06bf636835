/*
 * The stages and steps of a build, independent of the syntax that they were written in. Every
 * variable has been expanded, and every path in the image is absolute.
 */
#pragma once

#include <string.h>

#include "runtime/base/json.h"

enum step_kind {
	STEP_CONFIG,	/* changes no file; it only has its line in the history */
	STEP_DIRECTORY, /* makes the destination, as WORKDIR does */
	STEP_COPY,	/* copies the sources and the texts to the destination, as COPY does */
	STEP_RUN,	/* runs the command */
	STEP_SECTIONS,	/* performs the actions of a definition file */
};

/* A file whose contents are in the recipe, such as a heredoc. */
struct inline_file {
	const char *name, *text;
	mode_t mode;
};

struct inline_files LIST_OF(struct inline_file);

enum step_mount_kind {
	STEP_MOUNT_BIND,
	STEP_MOUNT_CACHE,
	STEP_MOUNT_TMPFS,
	STEP_MOUNT_SECRET,
	STEP_MOUNT_SSH
};

struct step_mount {
	enum step_mount_kind kind;
	const char *target;   /* NULL for a secret that is only a variable */
	const char *source;   /* what a bind takes from the context or the stage; "/" for all */
	size_t from_stage;    /* of a bind; counted from 1, and 0 means the context */
	const char *id;	      /* of a cache or a secret */
	const char *variable; /* that holds a secret, or NULL */
	mode_t mode;	      /* of a secret's file, or a new cache */
	uint32_t uid, gid;    /* of a new cache */
	bool is_writable, is_required;
	bool is_exclusive; /* a cache that no other step may use at the same time */
};

enum action_kind {
	ACTION_COPY,	  /* copies source, a pattern on the host or in a stage, as cp -r does */
	ACTION_WRITE,	  /* writes text to destination */
	ACTION_APPEND,	  /* appends text to destination */
	ACTION_DIRECTORY, /* makes destination, and its parents */
	ACTION_RUN,	  /* runs the interpreter on a file that holds text */
	/* Likewise, but with the host's programs, and the image at HOST_JOB_ROOT. */
	ACTION_RUN_ON_HOST,
	/* Likewise, for a script that installs a distribution. */
	ACTION_BOOTSTRAP,
};

#define HOST_JOB_ROOT "/.berth-root"

struct build_action {
	enum action_kind kind;
	const char *origin;
	const char *source, *destination, *text;
	size_t from_stage; /* counted from 1; 0 means the host */
	mode_t mode;
	struct words interpreter;
	const char *top; /* a copy's destination is below this directory; NULL for the root */
	struct words host_paths; /* the local mirrors that an ACTION_BOOTSTRAP reads */
};

/* What the ACTION_RUN_ON_HOST up to some point mean for the paths that follow. */
struct host_scripts {
	bool exist, name_tmpdir;
};

static inline void host_scripts_note(struct host_scripts *scripts,
				     const struct build_action *action)
{
	if (action->kind != ACTION_RUN_ON_HOST)
		return;
	scripts->exist = true;
	scripts->name_tmpdir |= strstr(action->text, "TMPDIR") != NULL;
}

/* The inline files of a STEP_RUN are in this directory, which is not saved. */
#define STEP_FILES "/dev/pipes"

struct build_step {
	enum step_kind kind;
	const char *origin; /* the file and line, as in "Dockerfile, line 3" */
	const char *text;   /* the instruction, for the log and the history */
	struct inline_files files;

	struct words sources;	 /* patterns in the context or the stage; for ADD also URLs */
	size_t from_stage;	 /* counted from 1; 0 means the context */
	const char *destination; /* it ends in a slash if it must be a directory */
	const char *owner;	 /* USER[:GROUP] for what is made, or NULL for the default */
	const char *mode;	 /* octal digits, or NULL to keep each source's mode */
	const char *checksum;	 /* the digest that a URL's contents must have, or NULL */
	bool is_add;		 /* URLs are fetched, and a local tar is unpacked */
	bool keeps_parents;	 /* a source keeps its path below the destination */
	struct words exclusions; /* patterns as in .dockerignore, which start at each source */

	struct words command;
	struct words variables; /* NAME=VALUE; the whole environment, except for HOME and proxies */
	const char *directory, *user; /* user is USER[:GROUP], or NULL for root */
	struct LIST_OF(struct step_mount) mounts;
	struct words host_programs; /* paths of the host's, which appear in STEP_FILES too */

	struct LIST_OF(struct build_action) actions;
	struct host_scripts earlier_scripts; /* those of the earlier stages */
};

struct build_stage {
	const char *origin;
	const char *name;  /* or NULL */
	const char *base;  /* an image, or NULL */
	size_t base_stage; /* counted from 1; if this is 0 too, the root starts empty */
	struct LIST_OF(struct build_step) steps;
	/*
	 * The "config" object of the finished stage, with its labels, as in an OCI image. It is
	 * NULL for a definition file, whose scripts in /.singularity.d describe the image.
	 */
	json_t *config;
	const char *author;   /* or NULL */
	json_t *labels;	      /* those that a definition file adds */
	struct words test;    /* a command that the finished image has to pass; may be empty */
	struct words notices; /* to be printed before the build */
};

/*
 * The last stage is the result, and it needs all the others. A stage refers only to earlier ones.
 * An image that is only copied from is a stage without steps.
 */
struct recipe LIST_OF(struct build_stage);

/* Gives a recipe's reader the config of a base. It may fetch the image. */
struct base_reader {
	/*
	 * config becomes the image's "config" object with its labels, which must not be changed.
	 */
	int (*read)(struct base_reader *self, const char *image, const json_t **config,
		    struct error *err);
};

/* What the command line says about a recipe. */
struct recipe_inputs {
	const char *path;	/* only for messages */
	const char *text;	/* decoded */
	struct words arguments; /* NAME=VALUE */
	const char *target;	/* a stage's name, or NULL for the last */
	const char *platform;	/* such as linux/amd64 */
	const char *from;	/* the base for a list of packages */
	/*
	 * With NULL, every base counts as having an empty config. That is enough to find mistakes.
	 */
	struct base_reader *bases;
};
