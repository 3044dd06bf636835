/* berth kernel writes a kernelspec, with which the host's Jupyter starts a kernel in an image. */
#include <stdio.h>

#include "launcher/commands/commands.h"
#include "launcher/request/options.h"
#include "launcher/retention/image_users.h"
#include "launcher/wrapping/wrapper.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define MARK "written_by_berth"
#define CONNECTION_FILE "{connection_file}"
#define IPYKERNEL "python3 -m ipykernel_launcher -f " CONNECTION_FILE

enum { NOT_INSTALLED = 42 };

/* Jupyter signals the whole process group, so a kernel would get each interrupt twice. ipykernel
 * can take interrupts as messages instead. */
static const char *kernelspec(const char *name, const struct wrapper *wrapper,
			      const struct words *command)
{
	bool is_ipykernel = strstr(text_join(command, " "), "ipykernel");
	struct words argv = { 0 };

	words_append(&argv, &wrapper->options);
	words_add(&argv, "--bind=" CONNECTION_FILE, wrapper->image);
	words_append(&argv, command);
	return json_format(json_permanent(json_pack(
		"{so ss ss ss s{sb}}", "argv", json_from_words(&argv), "display_name",
		format("%s (berth)", name), "language", is_ipykernel ? "python" : "",
		"interrupt_mode", is_ipykernel ? "message" : "signal", "metadata", MARK, true)));
}

/* Without this check, Jupyter would only show a kernel that dies. */
static int check_ipykernel(const struct wrapper *wrapper, const struct words *command,
			   struct error *err)
{
	struct words probe = words_of(command->items[0]);

	if (command->count < 3 || !equal(command->items[1], "-m") ||
	    !after(command->items[2], "ipykernel"))
		return 0;
	words_add(&probe, "-c",
		  format("import importlib.util, sys; sys.exit(0 if "
			 "importlib.util.find_spec('ipykernel') else %d)",
			 NOT_INSTALLED));
	if (wrapper_status_of(wrapper, &probe) != NOT_INSTALLED)
		return 0;
	return fail(
		err,
		"the image's %s has no ipykernel; make an image with it, as by berth run --root "
		"--save FILE IMAGE %s -m pip install ipykernel, or name another kernel's command",
		command->items[0], command->items[0]);
}

int command_kernel(const struct command_line *line, struct error *err)
{
	const char *name = line->operands.items[0];
	const char *output = line->options.wrapper.output;
	struct wrapper wrapper;

	if (text_matches(name, "[!A-Za-z0-9]* *[!A-Za-z0-9._-]*") || !*name)
		return fail(err, "'%s' is no kernel's name; use letters, digits and . _ -", name);
	if (wrapper_prepare(line, &wrapper, err) < 0)
		return -1;

	struct words command = wrapper.request.command.count ? wrapper.request.command
							     : text_split(IPYKERNEL, ' ');
	const char *top =
		output ? path_absolute(output) : wrapper_kernels_directory(&wrapper.context.user);
	const char *path = format("%s/%s/kernel.json", top, name);

	if (!strstr(text_join(&command, " "), CONNECTION_FILE))
		return fail(err, "the command does not name " CONNECTION_FILE
				 ", by which Jupyter reaches it; write it like " IPYKERNEL);
	if (!json_can_hold(text_join(&wrapper.options, wrapper.image)))
		return fail(err, "a path or an option is not UTF-8, which a kernelspec cannot "
				 "hold; rename it");
	if (wrapper_check_program(&wrapper, command.items[0], err) < 0 ||
	    check_ipykernel(&wrapper, &command, err) < 0 ||
	    wrapper_write(top, path, kernelspec(name, &wrapper, &command), MARK, 0666, err) < 0)
		return -1;
	image_users_add_file(&wrapper.context.config, wrapper.image, format("the kernel %s", name),
			     path);
	if (line->options.common.json)
		json_print(json_permanent(json_pack("{so so}", "path", json_from_text(path),
						    "image", json_from_text(wrapper.image))));
	say("wrote %s; Jupyter offers it as '%s (berth)'", path, name);
	return 0;
}
