#include "hooks/nvidia/driver.h"

#include "hooks/nvidia/compat.h"
#include "hooks/shared/libraries.h"
#include "hooks/shared/nodes.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define CUDA "libcuda.so.1"
#define ALLOCATOR "libnvidia-allocator.so.1"
#define NVML "libnvidia-ml.so.1"

/* Kubernetes nodes put the driver here when it is not among the system's files. */
#define POD_PREFIX "/usr/local/nvidia"

static const char programs[] = "{nvidia-smi,nvidia-debugdump,nvidia-persistenced,nvidia-cuda-mps-"
			       "control,nvidia-cuda-mps-server,nvidia-imex,nvidia-imex-ctl}";
static const char sockets[] =
	"{/run/nvidia-persistenced/socket,/run/nvidia-fabricmanager/socket,/tmp/nvidia-mps}";
/* The image's OpenCL, Vulkan and EGL loaders find the driver through these files. */
static const char registrations[] =
	"{/etc/OpenCL/vendors/nvidia.icd,/usr/share/nvidia/nvoptix.bin,"
	"/{etc,usr/share}/{vulkan/{icd.d,implicit_layer.d}/nvidia_*.json,"
	"glvnd/egl_vendor.d/10_nvidia.json,egl/egl_external_platform.d/*_nvidia_*.json}}";
/* These libraries lack the driver's version in their names. libcuda loads nvvm70 from 575 on. */
static const char unversioned[] =
	"libnvidia-{nvvm70,egl-gbm,egl-wayland,egl-wayland2,egl-xcb,egl-xlib}.so.*";

const char *driver_version(void)
{
	const char *text = attribute(DRIVER_PROC, "version");
	struct words words = text_split(text ? text_before(text, "\n") : "", ' ');

	/* The open and the closed module word this line differently. */
	list_each (word, &words)
		if (strchr(*word, '.') && !(*word)[strspn(*word, "0123456789.")])
			return *word;
	return NULL;
}

const char *driver_directory(const char *version)
{
	struct system host = system_of_host();
	/* An environment module's LD_LIBRARY_PATH may lead to a stub, so also try ld.so.cache. */
	const char *candidates[] = { system_cached_path(&host, CUDA), system_find(&host, NVML).path,
				     system_find(&host, CUDA).path, POD_PREFIX "/lib64/" CUDA };

	array_each (candidate, candidates) {
		const char *real = *candidate ? path_real(*candidate) : NULL;

		if (real && ends_with(real, format(".so.%s", version)))
			return path_parent(real);
	}
	return NULL;
}

/* Debian keeps the main libraries in nvidia/current or nvidia/tesla-470, two levels down. */
static struct libraries libraries_in(const char *directory, const char *version)
{
	bool is_below = equal(path_name(path_parent(directory)), "nvidia");
	struct words paths =
		paths_matching(format("%s/{,vdpau/,nvidia/%s}{lib*.so.%s,%s}", directory,
				      is_below ? ",../../" : "", version, unversioned));
	struct system host = system_of_host();
	struct libraries libraries = { 0 };

	list_each (path, &paths) {
		struct library library = system_read(&host, *path);

		if (library.path && !libraries_find(&libraries, library.name))
			list_add(&libraries, library);
	}
	return libraries;
}

/* Most gaps get only a note: few images satisfy the graphics libraries, and few jobs use them. */
static void report_unmet_needs(const struct libraries *injected, struct system *image,
			       json_t *answer)
{
	const char *last = NULL;

	list_each (library, injected) {
		const char *missing = library_missing(library, injected, image),
			   *unmet = missing ? missing : library_too_old(library, injected, image);
		bool matters = (!missing && !after(library->name, "libnvidia-egl-")) ||
			       equal(library->name, CUDA);

		if (!unmet)
			continue;
		if (matters && (!last || equal(library->name, CUDA)))
			last = unmet;
		answer_note(answer, format("the driver's %s", unmet));
	}
	if (last)
		answer_warn(
			answer,
			format("the driver's %s; use an image with a glibc as new as the host's",
			       last));
}

static void add_name(const char *name, const char *target, json_t *answer)
{
	edit_link(answer, path_join(INJECTED_DIRECTORY, name), target);
	edit_add(answer, "libraries", json_from_text(path_join(INJECTED_DIRECTORY, name)));
}

/* Adds the other names by which programs load these libraries, as NVIDIA's toolkit does. */
static void add_other_names(const struct libraries *injected, const char *cuda,
			    struct system *image, json_t *answer)
{
	list_each (library, injected) {
		const char *version = strstr(library->name, ".so.");
		const char *bare =
			version ? text_span(library->name, (size_t)(version - library->name) + 3)
				: "";

		if (equal(library->name, CUDA))
			add_name(bare, cuda ? cuda : CUDA, answer);
		else if (equal(bare, "libnvidia-opticalflow.so") ||
			 (version &&
			  file_exists(AT_FDCWD, path_join(path_parent(library->path), bare))))
			add_name(bare, library->name, answer);
		if (equal(library->name, "libGLX_nvidia.so.0"))
			add_name("libGLX_indirect.so.0", library->name, answer);
	}

	const char *gbm =
		libraries_find(injected, ALLOCATOR) ? system_find(image, "libgbm.so.1").path : NULL;

	/* GBM looks for its backends next to libgbm. */
	if (gbm)
		edit_link(answer, path_join(path_parent(gbm), "gbm/nvidia-drm_gbm.so"),
			  INJECTED_DIRECTORY "/" ALLOCATOR);
}

static void bind_each(const char *pattern, const char *directory, const char *mode, json_t *answer)
{
	struct words paths = paths_matching(pattern);

	list_each (path, &paths)
		if (file_exists(AT_FDCWD, *path))
			edit_bind(answer, *path,
				  directory ? path_join(directory, path_name(*path)) : *path, mode);
}

int driver_inject(const json_t *request, const char *version, bool may_use_compat, json_t *answer,
		  struct error *err)
{
	const char *directory = driver_directory(version);

	if (!directory)
		return fail(err,
			    "the loaded driver is %s, and this node has no libcuda.so.%s; after an "
			    "upgrade of the driver, an administrator has to reboot it",
			    version, version);

	struct libraries injected = libraries_in(directory, version);
	struct system image = system_of_image(request, answer);
	const char *cuda = compat_apply(&image, version, may_use_compat, answer);

	list_each (library, &injected)
		library_inject(library, INJECTED_DIRECTORY, answer);
	add_other_names(&injected, cuda, &image, answer);
	report_unmet_needs(&injected, &image, answer);

	bind_each(format("{" POD_PREFIX ",/usr}/bin/%s", programs), "/usr/bin", "ro", answer);
	bind_each(format("/lib/firmware/{,updates/}nvidia/%s", version), NULL, "ro", answer);
	bind_each(registrations, NULL, "ro", answer);
	bind_each(sockets, NULL, "rw", answer);
	return 0;
}
