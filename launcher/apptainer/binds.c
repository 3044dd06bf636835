#include "launcher/apptainer/binds.h"

#include "runtime/base/csv.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define BIND_OPTIONS "ro rw image-src image-src=* id=*"

static int take_option(struct bind *bind, const char *option, struct error *err)
{
	if (text_matches(option, "ro readonly ro=true readonly=true"))
		bind->read_only = true;
	else if (text_matches(option, "image-src image-src=*"))
		bind->inside_image =
			path_normal("/", strchr(option, '=') ? strchr(option, '=') + 1 : "/");
	else if (after(option, "id="))
		return fail(err, "id= is not supported by berth; take the partition out with "
				 "apptainer sif dump");
	else if (!text_matches(option, "rw ro=false readonly=false"))
		return fail(err, "%s is not an option that berth supports for a bind", option);
	return 0;
}

static int add(struct binds *binds, struct bind bind, struct error *err)
{
	if (!bind.source || !*bind.source || !bind.target || *bind.target != '/')
		return fail(err, "it needs a source, and a destination that is an absolute path");
	bind.target = path_normal("/", bind.target);
	if (equal(bind.target, "/"))
		return fail(err, "a bind on / would hide the image; choose another destination");
	list_add(binds, bind);
	return 0;
}

/* A backslash makes a comma or a colon part of a name. */
static struct words split_escaped(const char *text, char separator)
{
	struct words pieces = { 0 };

	for (const char *end = text;; end++) {
		end += *end == '\\' && end[1];
		if (*end && (*end != separator || (end > text && end[-1] == '\\')))
			continue;
		list_add(&pieces, text_replace(text_span(text, (size_t)(end - text)),
					       format("\\%c", separator), format("%c", separator)));
		if (!*end)
			return pieces;
		text = end + 1;
	}
}

/* Parses SRC[:DST[:OPTION]]. A comma is followed by either another option or another bind. */
static int parse_bind(const char *value, struct binds *binds, struct error *err)
{
	struct words items = split_escaped(value, ',');
	bool takes_options = false;

	list_each (item, &items) {
		struct words parts = split_escaped(text_trimmed(*item), ':');
		struct bind bind = { parts.items[0],
				     parts.count > 1 && *parts.items[1] ? parts.items[1]
									: parts.items[0],
				     false, NULL };

		if (takes_options && text_matches(*item, BIND_OPTIONS)) {
			if (take_option(&binds->items[binds->count - 1], *item, err) < 0)
				return -1;
			continue;
		}
		takes_options = parts.count == 3;
		if (parts.count > 3)
			return fail(err, "expected SRC[:DST[:OPTIONS]]");
		if (*text_trimmed(*item) &&
		    ((takes_options && take_option(&bind, parts.items[2], err) < 0) ||
		     add(binds, bind, err) < 0))
			return -1;
	}
	return 0;
}

static int parse_mount(const char *row, struct binds *binds, struct error *err)
{
	struct words fields = csv_fields(row);
	struct bind bind = { 0 };

	list_each (field, &fields) {
		const char *value = strchr(*field, '=') ? strchr(*field, '=') + 1 : "";

		if (text_matches(*field, "source=* src=*"))
			bind.source = value;
		else if (text_matches(*field, "destination=* dst=* target=*"))
			bind.target = value;
		else if (!equal(*field, "type=bind") && take_option(&bind, *field, err) < 0)
			return -1;
	}
	return add(binds, bind, err);
}

int binds_parse(const struct invocation *invocation, struct binds *binds, struct error *err)
{
	struct words values = flag_values(invocation, "bind"),
		     mounts = flag_values(invocation, "mount");

	*binds = (struct binds){ 0 };
	list_each (value, &values)
		if (parse_bind(*value, binds, err) < 0)
			return fail_within(err, "--bind %s", *value);
	list_each (value, &mounts) {
		struct words rows = text_split(*value, '\n');

		list_each (row, &rows)
			if (**row && parse_mount(*row, binds, err) < 0)
				return fail_within(err, "--mount %s", *row);
	}
	return 0;
}
