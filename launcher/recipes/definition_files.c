#include "launcher/recipes/definition_files.h"

int files_section_read(const char *path, const struct section *section, struct build_action model,
		       struct build_step *step, struct error *err)
{
	struct words words;

	list_each (line, &section->body) {
		if (line_words(line, &words, err) < 0)
			return -1;
		if (words.count > 2)
			return fail(err,
				    "line %u: expected SOURCE [DESTINATION]; put a path with "
				    "blanks in quotes",
				    line->number);
		if (words.count)
			list_add(&step->actions,
				 { ACTION_COPY, line_origin(path, line->number), words.items[0],
				   words.items[1], .from_stage = model.from_stage,
				   .top = model.top });
	}
	return 0;
}
