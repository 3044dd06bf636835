/* The state of a Dockerfile's stage, which each of its instructions reads and changes. */
#pragma once

#include "launcher/recipes/dockerfile_expansion.h"
#include "launcher/recipes/dockerfile_syntax.h"
#include "launcher/recipes/recipe.h"

/* Finds what --from names, and gives its number in the recipe. */
struct stage_finder {
	int (*find)(struct stage_finder *self, const char *name, size_t *number, struct error *err);
};

struct stage_state {
	struct build_stage built;	 /* its config gets Env only in stage_finish */
	struct scope scope;		 /* ENV and ARG */
	struct variable_set environment; /* only ENV */
	/* The values of --build-arg, and of the ARGs before the first FROM. */
	const struct variable_set *given, *globals;
	struct stage_finder *finder;
	bool has_own_cmd;
};

/* Starts the stage with a copy of its base's config, which may be NULL. */
int stage_start(struct stage_state *stage, const json_t *base_config, struct error *err);
void stage_finish(struct stage_state *stage);

const char *stage_directory(const struct stage_state *stage);
/* Returns NULL if no USER is in effect. */
const char *stage_user(const struct stage_state *stage);
/* Makes a path absolute and normal. A relative path starts at the working directory. */
int stage_path(const struct stage_state *stage, const char *path, const char **absolute,
	       struct error *err);
/* Gives the words that run a script in the stage's SHELL. */
int stage_shell_command(const struct stage_state *stage, const char *script, struct words *command,
			struct error *err);
int stage_expand_operands(const struct stage_state *stage, const struct instruction *instruction,
			  struct words *expanded, struct error *err);
/* *value becomes NULL if the flag is missing or expands to nothing. */
int stage_expand_flag(const struct stage_state *stage, const struct instruction *instruction,
		      const char *name, const char **value, struct error *err);
/* Accepts up to 7777 in octal digits. */
bool parse_octal_mode(const char *text, mode_t *mode);
