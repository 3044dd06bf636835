#include "images/sources/directory.h"

#include "images/sif/scripts.h"
#include "images/sources/directory_walk.h"
#include "runtime/base/text.h"

static int read_directory(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct source *source = layer->context;

	return directory_read(source->file, AS_ROOT, sink, err);
}

/* An image built from scratch may hold nothing but one program. */
static bool looks_like_root(int directory)
{
	struct words names;

	directory_names(directory, ".", &names);
	list_each (name, &names)
		if (text_matches(*name, "bin sbin usr lib etc opt app nix .singularity.d") ||
		    (!is_directory(directory, *name) && faccessat(directory, *name, X_OK, 0) == 0))
			return true;
	return false;
}

int directory_source_open(struct source *source, struct error *err)
{
	if ((source->file = open(source->name->path, O_LIST)) < 0)
		return fail_errno(err, "open it");
	if (!source->name->is_root && !looks_like_root(source->file))
		return fail(err,
			    "this directory is neither an OCI layout nor a root file system: it "
			    "has no index.json, and no bin or usr");
	scripts_describe_directory(source->file, &source->record);
	list_add(&source->layers, { "directory", 0, read_directory, source });
	return 0;
}
