#include "images/sources/open.h"

#include <sys/stat.h>

#include "images/index/platform.h"
#include "images/io/anonymous_file.h"
#include "images/io/progress.h"
#include "images/registry/registry.h"
#include "images/sif/scripts.h"
#include "images/sources/bundle.h"
#include "images/sources/daemon.h"
#include "images/sources/directory.h"
#include "images/sources/manifest.h"
#include "images/sources/saved.h"
#include "images/sources/signatures.h"
#include "images/squashfs/parts.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static int open_squashfs(struct source *source, struct error *err)
{
	struct stat status;

	if (fstat(source->file, &status) < 0)
		return fail_errno(err, "read it");
	source->record.platform = source->sif.platform;
	source->record.config = source->sif.config;
	source->record.file_size = (uint64_t)status.st_size;
	source->record.squashfs_offset = source->sif.squashfs_offset;
	source->record.has_overlay = source->sif.overlay_size;
	source->squashfs = squashfs_open(source->file, source->sif.squashfs_offset, err);
	return source->squashfs ? scripts_describe_squashfs(source->squashfs, &source->record, err)
				: -1;
}

static int refuse_tag(const struct source *source, struct error *err)
{
	return source->name->tag ? fail(err, "it holds one image and no tags; leave out ':%s'",
					source->name->tag)
				 : 0;
}

static int open_file(const struct image_request *request, int staging, struct source *source,
		     struct error *err)
{
	struct stat status;
	struct bundle *bundle;

	source->file = open(source->name->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (source->file < 0 || fstat(source->file, &status) < 0)
		return fail_errno(err, "open it");
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return fail(err, "it is %s, so it is no image",
			    status.st_size || !S_ISREG(status.st_mode) ? "not a regular file"
								       : "empty");

	int found = sif_read(source->file, &source->sif, err);

	if (found)
		return found < 0 || refuse_tag(source, err) < 0 ? -1 : open_squashfs(source, err);
	if (bundle_from_archive(source->file, staging, &bundle, err) < 0)
		return -1;
	if (bundle)
		return saved_image_open(bundle, request->platform, source, err);
	return refuse_tag(source, err) < 0 ? -1 : saved_root_open(source, err);
}

static int open_in_daemon(const struct image_request *request, int staging, struct source *source,
			  struct error *err)
{
	struct bundle *bundle;

	if ((source->file = anonymous_file(staging)) < 0)
		return fail_errno(err, "make room for it");
	if (daemon_save(source->name, request->stall_seconds, source->file, err) < 0 ||
	    bundle_from_archive(source->file, staging, &bundle, err) < 0)
		return -1;
	return bundle ? saved_image_open(bundle, request->platform, source, err)
		      : fail(err, "what docker or podman has saved is no image; try its save "
				  "command yourself");
}

static struct stream *open_url(const struct source *source, struct error *err)
{
	return registry_open_url(source->download_context, source->name->url, err);
}

static int open_by_kind(const struct image_request *request, int staging, struct source *source,
			struct error *err)
{
	const struct image_name *name = source->name;

	switch (name->kind) {
	case IMAGE_FILE:
		return open_file(request, staging, source, err);
	case IMAGE_LAYOUT:
		return saved_image_open(bundle_from_directory(name->path), request->platform,
					source, err);
	case IMAGE_DIRECTORY:
		return directory_source_open(source, err);
	case IMAGE_REGISTRY:
		return manifest_open_remote(registry_open(request, name), request->platform, source,
					    err);
	case IMAGE_DAEMON:
		return open_in_daemon(request, staging, source, err);
	case IMAGE_URL:
		source->open_download = open_url;
		source->download_context = request;
		return 0;
	default:
		return fail(err, "neither the library nor the cache has it; see berth image list, "
				 "or give its name");
	}
}

static int check_platform(const struct image_request *request, const char *platform,
			  struct error *err)
{
	if (!platform)
		return 0;
	if (request->platform && !platform_matches(request->platform, platform) &&
	    !platform_matches(platform, request->platform))
		return fail(err, "it is for %s, not for --platform %s", platform,
			    request->platform);
	if (!request->platform && !platform_runs_here(platform))
		return fail(err,
			    "it is built for another architecture, %s, and this node is %s; use a "
			    "build for this one, or insist with --platform %s",
			    platform, platform_of_host(), platform);
	return 0;
}

int source_open(const struct image_request *request, const struct image_name *name, int staging,
		struct source *source, struct error *err)
{
	*source = (struct source){ .name = name, .file = -1 };
	source->record.reference = name->text;
	if (policy_check_origin(&request->policy, name, err) < 0 ||
	    open_by_kind(request, staging, source, err) < 0 ||
	    source_admit_opened(request, source, err) < 0)
		return -1;
	list_each (layer, &source->layers)
		list_add(&source->record.layers, layer->id);
	return check_platform(request, source->record.platform, err);
}

int source_download(const struct image_request *request, struct source *source, int fd,
		    struct error *err)
{
	progress_start(format("fetching %s", source->name->text), source->record.file_size, true);

	auto_stream struct stream *stream = source->open_download(source, err);
	int result = stream ? stream_write_to(stream = stream_with_progress(stream), fd, err) : -1;

	progress_stop();
	source->file = fd;
	if (result < 0 || (result = sif_read(fd, &source->sif, err)) < 0)
		return -1;
	if (!result)
		return fail(err, "what the server sent is not a SIF; check the address");
	return source_admit_downloaded(request, source, err) < 0 || open_squashfs(source, err) < 0
		       ? -1
		       : check_platform(request, source->record.platform, err);
}
