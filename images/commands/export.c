#include "images/commands/export.h"

#include "images/commands/selection.h"

#include "images/export/oci_archive.h"
#include "images/export/oci_push.h"
#include "images/index/output.h"
#include "images/io/digest.h"
#include "images/registry/upload.h"
#include "images/store/atomic_file.h"
#include "images/store/stored_source.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

static int open_image(struct export *export, struct image_name **name, struct error *err)
{
	const struct image_request *request = export->request;

	*name = allocate_permanent(sizeof **name);
	export->source = allocate_permanent(sizeof *export->source);
	if (selection_parse(request, export->store, request->images.items[0], *name, err) < 0)
		return -1;
	if (stored_source_open(request, export->store, *name, export->source, err) < 0)
		return fail_within(err, "image %s", (*name)->text);
	return 0;
}

/* Returns false if berth has been told to find the variables first. */
static bool settle_variables(const struct export *export, const struct image_name *name)
{
	const struct image_request *request = export->request;
	struct image_record *record = &export->source->record;

	if (!record->env_needs_shell)
		return true;
	if (request->variables.count) {
		record->env = request->variables;
		return true;
	}
	json_print(json_permanent(json_pack("{sb ss? so}", "needs_variables", true, "digest",
					    name->kind == IMAGE_DIGEST ? name->digest : NULL, "env",
					    json_from_words(&record->env))));
	return false;
}

static json_t *describe(const struct export_result *result)
{
	return json_permanent(json_pack("{ss sI sI sb}", "digest", result->manifest.digest,
					"size_bytes", (json_int_t)result->size, "layers",
					(json_int_t)result->layers, "flattened",
					result->is_flattened));
}

static bool is_sif_name(const char *path)
{
	return text_matches(path, "*.[sS][iI][fF]");
}

static bool is_gzip_name(const char *path)
{
	return text_matches(path, "*.[gG][zZ] *.[tT][gG][zZ]");
}

/* A file must be what its name says. */
static int check_suffix(const char *path, struct error *err)
{
	const char *suffix = strrchr(path, '.');

	if (is_gzip_name(path) && is_sif_name(text_span(path, (size_t)(suffix - path))))
		return fail(err,
			    "%s: a SIF is compressed already, and cannot be run from a gzip file; "
			    "leave out %s",
			    path, suffix);
	if (suffix &&
	    strcasestr(".zst .tzst .xz .txz .bz2 .tbz .tbz2 .zip ", format("%s ", suffix)))
		return fail(err,
			    "%s: berth writes no %s files; end the name in .tar, .tar.gz or .sif",
			    path, suffix);
	return 0;
}

static int check_output(const struct image_request *request, const char *path, struct error *err)
{
	struct stat status;

	if (strstr(path, "://"))
		return fail(err, "%s is not a file; use berth push for a registry",
			    url_without_secrets(path));
	if (check_suffix(path, err) < 0)
		return -1;
	if (is_sif_name(path))
		return output_check_replaceable(path, request->force, err);
	if (stat(path, &status) < 0)
		return 0;
	if (!S_ISREG(status.st_mode))
		return fail(err, "%s is not a regular file; name the archive itself", path);
	if (!request->force && status.st_size && !oci_archive_is_own(path))
		return fail(
			err,
			"%s exists and is not an archive of berth's, so it is not replaced; name "
			"another file, or give --force",
			path);
	return 0;
}

static json_t *write_sif(const struct export *export, const struct atomic_file *file,
			 struct error *err)
{
	const char *digest = NULL;

	if (stored_source_write_sif(export->store, export->source, file->fd, err) < 0 ||
	    (export->request->json && digest_of_file(file->fd, &digest, err) < 0))
		return NULL;
	atomic_file_make_executable(file);
	return json_permanent(json_pack("{ss?}", "digest", digest));
}

static json_t *write_archive(const struct export *export, const struct image_name *name,
			     const struct atomic_file *file, struct error *err)
{
	struct export_result result;

	return oci_archive_write(export, name->kind == IMAGE_REGISTRY ? name : NULL, file->fd,
				 is_gzip_name(export->request->output), &result, err) < 0
		       ? NULL
		       : describe(&result);
}

static int write_file(const struct export *export, const struct image_name *name, const char *path,
		      struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	struct stat status;

	if (atomic_file_create(path_parent(path), &file, err) < 0)
		return -1;

	json_t *result = is_sif_name(path) ? write_sif(export, &file, err)
					   : write_archive(export, name, &file, err);

	if (!result)
		return -1;
	if (fstat(file.fd, &status) < 0)
		return fail_errno(err, "write %s", path);
	if (atomic_file_commit(&file, path, true, err) < 0)
		return -1;
	json_object_set_new(result, "size_bytes", json_integer(status.st_size));
	json_object_set_new(result, "path", json_from_text(path_absolute(path)));
	if (export->request->json)
		json_print(result);
	say("exported %s to %s (%s)", name->text, path, human_size((uint64_t)status.st_size).text);
	return 0;
}

int command_export(const struct image_request *request, struct store *store, struct error *err)
{
	struct export export = { .request = request, .store = store };
	const char *path = request->output;
	struct image_name *name;

	if (check_output(request, path, err) < 0 || open_image(&export, &name, err) < 0)
		return -1;
	if ((!is_sif_name(path) && !settle_variables(&export, name)) ||
	    write_file(&export, name, path, err) == 0)
		return 0;
	error_prepend(err, "export %s to %s", name->text, path);
	if (error_is_out_of_room(err))
		error_append(err, "both the cache and %s need room for the compressed image",
			     path_parent(path_absolute(path)));
	return -1;
}

static void report_push(const struct export *export, const struct image_name *name,
			const struct export_result *result, uint64_t sent)
{
	const struct image_name *target = export->target;
	json_t *document = describe(result);

	json_object_set_new(document, "reference", json_string(target->text));
	json_object_set_new(document, "sent_bytes", json_integer((json_int_t)sent));
	if (export->request->json)
		json_print(document);
	say("pushed %s (%s, of which %s had to be sent) as docker://%s@%s", name->text,
	    human_size(result->size).text, human_size(sent).text, target->text,
	    result->manifest.digest);
}

int command_push_oci(const struct image_request *request, struct store *store, struct error *err)
{
	struct image_name target, *name;
	struct export export = { request, store, .target = &target };
	struct export_result result;
	uint64_t sent;

	if (image_name_parse(request->images.items[1], request->default_registry, NULL, &target,
			     err) < 0)
		return -1;
	if (!target.tag)
		return fail(err, "push to %s: the digest follows from the image; give a tag",
			    target.text);
	export.request = upload_settings(request, &target);
	if (open_image(&export, &name, err) < 0)
		return -1;
	if (!settle_variables(&export, name))
		return 0;
	if (oci_push(&export, &result, &sent, err) < 0) {
		error_prepend(err, "push %s", name->text);
		return store_explain_failure(store, err);
	}
	report_push(&export, name, &result, sent);
	return 0;
}
