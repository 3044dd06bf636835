#include "launcher/recipes/dockerfile_stage.h"

#include <limits.h>
#include <stdlib.h>

#include "images/index/record.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

int stage_start(struct stage_state *stage, const json_t *base_config, struct error *err)
{
	bool has_config = json_is_object(base_config);
	struct words pairs = json_words_at(base_config, "Env");

	if (has_config &&
	    scope_count(&stage->scope, json_dumpb(base_config, NULL, 0, JSON_COMPACT), err) < 0)
		return -1;

	json_t *config = json_permanent(has_config ? json_deep_copy(base_config) : json_object());
	const char *directory = json_text_at(base_config, "WorkingDir");

	/* Triggers run in the stage that follows, and are not handed on. */
	json_object_del(config, "OnBuild");
	if (directory)
		json_object_set_new(config, "WorkingDir",
				    json_from_text(path_normal("/", directory)));
	stage->built.config = config;
	if (!words_value(&pairs, "PATH"))
		list_add(&pairs, "PATH=" STANDARD_PATH);
	if (variable_put_pairs(&stage->environment, &pairs, err) < 0)
		return -1;
	return variable_put_pairs(&stage->scope.variables, &pairs, err);
}

void stage_finish(struct stage_state *stage)
{
	json_object_set_new(stage->built.config, "Env", json_from_words(&stage->environment.pairs));
}

/* A step gets a copy, as a later instruction frees the string in the config. */
static const char *copy_member(const struct stage_state *stage, const char *key)
{
	const char *text = json_text_at(stage->built.config, key);

	if (text)
		*stage->scope.produced += strlen(text);
	return text ? text_copy(text) : NULL;
}

const char *stage_directory(const struct stage_state *stage)
{
	const char *directory = copy_member(stage, "WorkingDir");

	return directory ? directory : "/";
}

const char *stage_user(const struct stage_state *stage)
{
	return copy_member(stage, "User");
}

int stage_path(const struct stage_state *stage, const char *path, const char **absolute,
	       struct error *err)
{
	*absolute = path_normal(*path == '/' ? "/" : stage_directory(stage), path);
	if (strlen(*absolute) >= PATH_MAX)
		return fail(err, "the path %.80s... is longer than %d bytes; shorten it", *absolute,
			    PATH_MAX - 1);
	return scope_count(&stage->scope, strlen(*absolute), err);
}

int stage_shell_command(const struct stage_state *stage, const char *script, struct words *command,
			struct error *err)
{
	struct words shell = json_words_at(stage->built.config, "Shell");

	if (!shell.count)
		words_add(&shell, "/bin/sh", "-c");
	list_each (word, &shell) {
		if (scope_count(&stage->scope, strlen(*word) + 1, err) < 0)
			return -1;
		list_add(command, text_copy(*word));
	}
	list_add(command, script);
	return 0;
}

int stage_expand_operands(const struct stage_state *stage, const struct instruction *instruction,
			  struct words *expanded, struct error *err)
{
	*expanded = (struct words){ 0 };
	list_each (operand, &instruction->operands) {
		const char *value;

		if (expand_word(&stage->scope, *operand, &value, err) < 0)
			return -1;
		list_add(expanded, value);
	}
	return 0;
}

int stage_expand_flag(const struct stage_state *stage, const struct instruction *instruction,
		      const char *name, const char **value, struct error *err)
{
	*value = words_value(&instruction->flags, name);
	if (*value && expand_word(&stage->scope, *value, value, err) < 0)
		return -1;
	if (*value && !**value)
		*value = NULL;
	return 0;
}

bool parse_octal_mode(const char *text, mode_t *mode)
{
	unsigned long number = strtoul(text, NULL, 8);

	*mode = (mode_t)number;
	return *text && !text[strspn(text, "01234567")] && number <= 07777;
}
