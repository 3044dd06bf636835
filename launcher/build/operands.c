#include "launcher/build/operands.h"

#include "launcher/run/workspace.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

bool build_source_is_image(const char *word)
{
	struct text_head head;
	struct stat status;

	if (stat(word, &status) < 0 || !S_ISREG(status.st_mode))
		return strchr(word, ':') || is_directory(AT_FDCWD, word);
	return user_text_read_head(word, 512, &head) < 0 || head.form == TEXT_BINARY;
}

int build_check_operands(const char *output, const char *recipe, bool force, struct error *err)
{
	/* If the operands were swapped, the image would replace the recipe. */
	if (text_matches(output, "*.def *.DEF") ||
	    (file_exists(AT_FDCWD, output) && !build_source_is_image(output) &&
	     build_source_is_image(recipe)))
		return fail(err,
			    "%s looks like a recipe, and is not replaced; the form is berth build "
			    "FILE RECIPE",
			    output);
	return saving_check_output(output, force, err);
}

int build_check_distinct(const char *output, const char *recipe, struct error *err)
{
	struct stat source, target;

	if (stat(recipe, &source) == 0 && stat(output, &target) == 0 &&
	    source.st_dev == target.st_dev && source.st_ino == target.st_ino)
		return fail(err,
			    "%s would be replaced by its own image; the form is berth build FILE "
			    "RECIPE",
			    recipe);
	return 0;
}
