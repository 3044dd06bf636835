/* berth module writes an Lmod modulefile, and wrapper scripts, as only scripts work under srun. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "images/index/catalog.h"
#include "launcher/commands/commands.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/retention/image_users.h"
#include "launcher/wrapping/wrapper.h"
#include "runtime/base/directory.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define MARK "Written by berth module."
#define USUAL_PROGRAMS "python3 python ipython jupyter torchrun R Rscript julia"

static const char *lua_string(const char *text)
{
	char *quoted = allocate_permanent(4 * strlen(text) + 3), *end = stpcpy(quoted, "\"");

	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		end += sprintf(end, isprint(*c) && !strchr("\"\\", *c) ? "%c" : "\\%03d", *c);
	stpcpy(end, "\"");
	return quoted;
}

static int find_programs(const struct wrapper *wrapper, struct words *programs, struct error *err)
{
	const struct words *named = &wrapper->request.command;
	struct words candidates = named->count ? *named : text_split(USUAL_PROGRAMS, ' ');

	list_each (program, &candidates) {
		if (wrapper_check_program(wrapper, *program, err) == 0)
			list_add(programs, *program);
		else if (named->count || err->number != ENOENT)
			return -1;
	}
	return programs->count ? 0
			       : fail(err, "the image has none of " USUAL_PROGRAMS
					   "; name its programs after it");
}

/* Also removes wrappers that an earlier berth module wrote and that are no longer wanted. */
static int write_wrappers(const struct wrapper *wrapper, const struct words *programs,
			  const char *top, const char *directory, struct error *err)
{
	struct words written = { 0 }, present;

	list_each (program, programs) {
		const char *text =
			format("#!/bin/sh\n# " MARK "\nexec %s %s %s \"$@\"\n",
			       text_shell_line(&wrapper->options), text_shell_word(wrapper->image),
			       text_shell_word(*program));

		list_add(&written, path_name(*program));
		if (wrapper_write(top, path_join(directory, path_name(*program)), text, MARK, 0777,
				  err) < 0)
			return -1;
	}
	directory_names(AT_FDCWD, directory, &present);
	list_each (name, &present)
		if (!words_contain(&written, *name))
			unlink(path_join(directory, *name));
	return 0;
}

static const char *modulefile(const struct wrapper *wrapper, const struct words *programs,
			      const char *wrappers)
{
	const char *summary =
		lua_string(format("%s, run by berth in the image %s", text_join(programs, ", "),
				  request_image_for_display(&wrapper->request)));

	return format("-- " MARK
		      "\nlocal image = %s\nwhatis(%s)\nhelp(%s)\nprepend_path(\"PATH\", %s)\n",
		      lua_string(wrapper->image), summary, summary, lua_string(wrappers));
}

int command_module(const struct command_line *line, struct error *err)
{
	const char *word = line->operands.items[0], *name = text_before(word, "/");
	const char *version = strchr(word, '/') ? strchr(word, '/') + 1 : "latest";
	struct words programs = { 0 };
	const char *output = line->options.wrapper.output;
	struct wrapper wrapper;

	if (catalog_check_name("module", name, err) < 0 ||
	    catalog_check_name("version", version, err) < 0 ||
	    wrapper_prepare(line, &wrapper, err) < 0 || find_programs(&wrapper, &programs, err) < 0)
		return -1;

	const char *top =
		output ? path_absolute(output) : wrapper_modules_directory(&wrapper.context.user);
	const char *path = format("%s/%s/%s.lua", top, name, version),
		   *wrappers = format("%s/%s/.berth-%s", top, name, version);

	if (strchr(top, ':'))
		return fail(
			err,
			"%s has a colon, which PATH cannot hold; choose another directory with -o",
			top);
	if (wrapper_write(top, path, modulefile(&wrapper, &programs, wrappers), MARK, 0666, err) <
		    0 ||
	    write_wrappers(&wrapper, &programs, top, wrappers, err) < 0)
		return -1;
	image_users_add_file(&wrapper.context.config, wrapper.image,
			     format("the module %s/%s", name, version), path);
	if (line->options.common.json)
		json_print(json_permanent(json_pack("{so so so}", "path", json_from_text(path),
						    "image", json_from_text(wrapper.image),
						    "programs", json_from_words(&programs))));
	say("wrote %s, with %s; to use it: module use %s && module load %s", path,
	    text_join(&programs, ", "), text_shell_word(top), name);
	return 0;
}
