/* berth overlay makes ext3 overlay files, and stores changes that did not fit in one. */
#include "launcher/commands/commands.h"
#include "launcher/image/overlay_file.h"
#include "launcher/request/options.h"
#include "launcher/run/overlay_writing.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"

#define DEFAULT_SIZE GIB

static int print_path(const struct command_line *line)
{
	const char *path = path_absolute(line->operands.items[0]);

	if (line->options.common.json)
		json_print(json_permanent(json_pack("{so}", "path", json_from_text(path))));
	return 0;
}

int command_overlay_create(const struct command_line *line, struct error *err)
{
	const struct overlay_options *options = &line->options.overlay;
	const struct new_overlay_file wanted = { line->operands.items[0],
						 options->size ? options->size : DEFAULT_SIZE,
						 .is_sparse = options->sparse,
						 .directories = options->directories };

	return overlay_file_create(&wanted, err) < 0 ? -1 : print_path(line);
}

int command_overlay_merge(const struct command_line *line, struct error *err)
{
	return overlay_writing_repeat(line->operands.items[0], line->operands.items[1],
				      line->options.overlay.force, err) < 0
		       ? -1
		       : print_path(line);
}
