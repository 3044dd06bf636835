#include "launcher/recipes/dockerfile_run.h"

#include "launcher/recipes/dockerfile_mounts.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

/* A heredoc on its own is the script. With "#!" it runs as a file, so that the line has effect. */
static int script_of_heredoc(const struct heredoc *heredoc, struct build_step *step,
			     const char **script, struct error *err)
{
	struct inline_file file = { .text = heredoc_text(heredoc), .mode = 0755 };

	*script = file.text;
	if (!after(file.text, "#!"))
		return 0;
	if (heredoc_file_name(heredoc, &file.name, err) < 0)
		return -1;
	list_add(&step->files, file);
	*script = text_shell_word(path_join(STEP_FILES, file.name));
	return 0;
}

static int set_command(const struct stage_state *stage, const struct instruction *instruction,
		       struct build_step *step, struct error *err)
{
	const char *script;

	if (instruction->is_json) {
		words_append(&step->command, &instruction->operands);
		return 0;
	}
	if (!instruction->is_only_heredoc)
		script = instruction_with_heredocs(instruction, instruction->operands.items[0]);
	else if (script_of_heredoc(instruction->heredocs.items, step, &script, err) < 0)
		return -1;
	return stage_shell_command(stage, script, &step->command, err);
}

int run_instruction_apply(const struct stage_state *stage, const struct instruction *instruction,
			  struct build_step *step, struct error *err)
{
	struct words mounts = words_values(&instruction->flags, "mount");

	step->kind = STEP_RUN;
	step->directory = stage_directory(stage);
	step->user = stage_user(stage);
	words_append(&step->variables, &stage->scope.variables.pairs);
	list_each (mount, &mounts)
		if (step_add_mount(stage, *mount, step, err) < 0)
			return -1;
	return set_command(stage, instruction, step, err);
}
