#include "launcher/submit/pod_volumes.h"

#include "images/index/name.h"
#include "launcher/planning/binds.h"
#include "launcher/planning/named_paths.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

struct volume {
	const char *source; /* on the host */
	const char *target;
	const char *storage; /* as in the config's pod_volumes; NULL: the node's own path */
	const char *below;   /* the source, relative to the top of that storage */
	bool read_only;
};

struct volumes {
	const struct submission *submission;
	struct LIST_OF(struct volume) list;
};

static void find_storage(const struct config *config, struct volume *volume)
{
	list_each (pair, &config->pod_volumes) {
		const char *top = path_normal("/", text_before(*pair, "="));
		const char *below = path_below(volume->source, top);

		if (below && (!volume->below || strlen(below) <= strlen(volume->below))) {
			volume->storage = strchr(*pair, '=') + 1;
			volume->below = below;
		}
	}
}

static void add_volume(struct volumes *self, struct volume volume)
{
	list_each (other, &self->list) {
		if (equal(other->target, volume.target)) {
			other->read_only &= volume.read_only;
			return;
		}
	}
	list_add(&self->list, volume);
}

static void add(struct volumes *self, const char *source, const char *target, bool read_only)
{
	struct volume volume = { source, target, .read_only = read_only };

	find_storage(&self->submission->context->config, &volume);
	/* The kubelet is root, whom NFS keeps out of a private directory. So the pod gets the whole
	 * storage, and the berth in it hides the rest. */
	if (volume.storage && !self->submission->queue->direct) {
		volume.source = volume.target =
			path_normal("/", text_span(source, strlen(source) - strlen(volume.below)));
		volume.below = "";
	}
	add_volume(self, volume);
}

/* The berth in the pod could not run if the node's directory took the place of one of these. */
static bool is_the_pods_own(const char *path)
{
	static const char trees[] = "/dev/* /proc/* /sys/* /etc/berth/*";
	static const char directories[] =
		"/ /etc /run /var /usr /usr/local /bin /sbin /usr/bin /usr/sbin /usr/local/bin "
		"/lib /lib[36][24] /lib/*-gnu /usr/lib /usr/lib[36][24] /usr/lib/*-gnu "
		"/usr/local/lib /usr/local/lib64";

	return text_matches(path, directories) ||
	       (text_matches(format("%s/", path), trees) && !path_below(path, "/dev/shm"));
}

/* The berth in the pod looks for the path under the name that it has on this host. */
static void add_same_path(struct volumes *self, const char *path, bool read_only)
{
	const char *named = path ? path_absolute(path) : NULL,
		   *real = named ? path_real(named) : NULL;

	if (!real || is_the_pods_own(named))
		return;
	list_each (other, &self->list)
		if (path_below(named, other->target) && path_below(real, other->target) &&
		    (read_only || !other->read_only))
			return;
	add(self, named, named, read_only);
	if (!equal(real, named))
		add_same_path(self, real, read_only);
}

/* A system directory cannot have its own name in the pod. Those of the kernel are the pod's. */
static void add_bind(struct volumes *self, const struct mount *bind)
{
	const char *named = path_absolute(bind->source), *real = path_real(named);
	struct volume volume = { real, view_node_path_in_pod(named), .read_only = bind->read_only };

	if (!real || !(would_hide_image(named) || would_hide_image(real)) ||
	    text_matches(format("%s/", real), "/dev/* /proc/* /sys/*")) {
		add_same_path(self, named, volume.read_only);
		return;
	}
	find_storage(&self->submission->context->config, &volume);
	add_volume(self, volume);
}

/* A bind of the config is not in the plan if it was left out, or its source is missing or down. */
static bool is_planned(const struct mounts *mounts, const struct mount *bind)
{
	const struct mount *holder = view_holder(mounts, bind->target);

	return holder && holder->kind == MOUNT_BIND && holder->origin.kind == bind->origin.kind &&
	       equal(holder->target, bind->target);
}

/* The plan has only the sources' real paths, and the berth in the pod goes by the typed ones. */
static void add_binds(struct volumes *self)
{
	const struct submission *submission = self->submission;
	struct error ignored;
	struct mount bind;

	list_each (spec, &submission->request->options.mounts.binds)
		if (parse_bind(*spec, origin_of(ORIGIN_BIND_OPTION, *spec), &bind, &ignored) == 0)
			add_bind(self, &bind);
	list_each (setting, &submission->context->config.binds)
		if (parse_configured_bind(setting, &bind, &ignored) == 0 &&
		    is_planned(&submission->job->plan.mounts, &bind))
			add_bind(self, &bind);
}

static bool is_the_users(const struct mount *mount)
{
	return mount->kind == MOUNT_BIND && mount->origin.kind != ORIGIN_BERTH;
}

/* The image is a path only if it is a directory or the run is dry. The path may have a tag. */
static const char *path_of_image(const char *image)
{
	struct image_name name;
	struct error ignored;

	return *image == '/' && image_name_parse(image, NULL, NULL, &name, &ignored) == 0
		       ? name.path
		       : NULL;
}

/* A volume that the node lacks, or that NFS keeps the kubelet from, would stop the pod. */
static bool pod_can_have(const struct volumes *self, const char *path)
{
	struct volume volume = { .source = path };
	struct stat status, workdir;

	find_storage(&self->submission->context->config, &volume);
	if (volume.storage)
		return true;
	if (stat(path, &status) < 0 || stat(self->submission->job->project.workdir, &workdir) < 0 ||
	    status.st_dev != workdir.st_dev)
		return false;
	/* The kubelet has to enter the directories above the working directory in any case. */
	while (!path_below(self->submission->job->project.workdir, path = path_parent(path)))
		if (stat(path, &status) < 0 || !(status.st_mode & S_IXOTH))
			return false;
	return true;
}

/* The submission's plan ends before the image, and so has no paths that variables name. */
static int add_named_paths(struct volumes *self, struct error *err)
{
	const struct submission *submission = self->submission;
	const struct job_options *options = &submission->request->options;
	struct plan plan = { .environment = submission->job->plan.environment };
	struct servers servers = submission->job->servers;

	list_each (mount, &submission->job->plan.mounts)
		list_add(&plan.mounts, *mount);
	plan_named_paths(&submission->context->config.path_variables, &options->mounts.no_mounts,
			 !options->dry_run, &servers, &plan);
	list_each (mount, &plan.mounts) {
		if (mount->kind != MOUNT_BIND || mount->origin.kind != ORIGIN_VARIABLE)
			continue;
		if (!pod_can_have(self, mount->source))
			return fail(err,
				    "%s names %s, which is on no storage that the pod is known to "
				    "share; move it there, add %s if the nodes have it, or add "
				    "--no-mount %s to go without it",
				    origin_text(mount->origin), mount->target,
				    view_bind_option(mount->target, NULL),
				    text_shell_word(mount->target));
		add_same_path(self, mount->target, mount->read_only);
	}
	return 0;
}

static int add_for_berth(struct volumes *self, struct error *err)
{
	const struct submission *submission = self->submission;
	const struct request *request = submission->request;
	const struct planned_job *job = submission->job;

	add_same_path(self, job->project.workdir, false);
	add_same_path(self, submission->directory, false);
	add_same_path(self,
		      request->options.results.report &&
				      !after(request->options.results.report, "/dev/")
			      ? path_parent(request->options.results.report)
			      : NULL,
		      false);
	add_same_path(self,
		      request->options.results.keep
			      ? allocation_common_path(request->options.results.keep)
			      : NULL,
		      false);
	add_same_path(self,
		      request->options.root.save ? path_parent(request->options.root.save) : NULL,
		      false);
	add_same_path(self, job->plan.root.upper ? path_parent(job->plan.root.upper) : NULL, false);
	list_each (overlay, &job->plan.root.overlays)
		add_same_path(self, overlay->path, !overlay->is_written);
	add_binds(self);
	list_each (root, &job->context->config.datasets)
		add_same_path(self, *root, true);
	list_each (mount, &job->plan.mounts)
		if (is_the_users(mount) && !would_hide_image(mount->source))
			add_same_path(self, mount->source, mount->read_only);
	if (add_named_paths(self, err) < 0)
		return -1;
	list_each (library, &job->context->config.library)
		add_same_path(self, *library, true);
	list_each (file, &job->context->config.own_files)
		add_same_path(self, *file, true);
	list_each (file, &request->options.environment.env_files)
		add_same_path(self, *file, true);
	list_each (file, &request->options.devices.xclbins)
		add_same_path(self, *file, true);
	add_same_path(self, path_of_image(submission->image), !request->options.root.writable);
	add_same_path(self, path_installed(""), true);
	if (submission->submitted.history && pod_can_have(self, submission->submitted.history))
		add_same_path(self, submission->submitted.history, false);
	return 0;
}

static json_t *source_of(const struct volume *volume, struct error *err)
{
	const char *claim = volume->storage ? after(volume->storage, "pvc:") : NULL;
	const char *server = volume->storage ? after(volume->storage, "nfs:") : NULL;
	const char *exported = server ? strstr(server, ":/") : NULL;
	const char *path = volume->storage ? volume->storage : volume->source;

	if (claim)
		return json_pack("{s{ss}}", "persistentVolumeClaim", "claimName", claim);
	if (exported)
		return json_pack("{s{ss% ss}}", "nfs", "server", server,
				 (size_t)(exported - server), "path", exported + 1);
	/* With a type, a path that the node lacks stops the pod, and is not made as an empty
	 * directory. */
	if (*path == '/')
		return json_pack("{s{so ss}}", "hostPath", "path", json_from_text(path), "type",
				 volume->storage || is_directory(AT_FDCWD, path) ? "Directory"
										 : "File");
	error_set(err, "config: pod_volumes: '%s' is none of pvc:CLAIM, nfs:SERVER:/PATH and /PATH",
		  path);
	return NULL;
}

static void attach(json_t *volumes, json_t *mounts, json_t *source, const struct volume *volume)
{
	const char *name = format("v%zu", json_array_size(volumes));

	json_object_set_new(source, "name", json_string(name));
	json_array_append_new(volumes, source);
	json_array_append_new(mounts,
			      json_pack("{ss so ss* sb}", "name", name, "mountPath",
					json_from_text(volume->target), "subPath",
					volume->below && *volume->below ? volume->below : NULL,
					"readOnly", volume->read_only));
}

static void attach_empty(json_t *volumes, json_t *mounts, const char *target, const char *medium)
{
	attach(volumes, mounts, json_pack("{s{ss*}}", "emptyDir", "medium", medium),
	       &(struct volume){ .target = target });
}

/* The job would otherwise write its results to the pod's own directory, which is thrown away. */
static int check_workdir(const char *workdir, struct error *err)
{
	return is_the_pods_own(workdir)
		       ? fail(err,
			      "the working directory is %s, of which a pod has its own; submit "
			      "from another directory, or give --workdir",
			      workdir)
		       : 0;
}

int pod_volumes_describe(const struct submission *submission, json_t *volumes, json_t *mounts,
			 struct error *err)
{
	struct volumes self = { submission, { 0 } };
	bool direct = submission->queue->direct;

	/* A pod's default /dev/shm has 64 MiB, too little for MPI and for data loaders. */
	attach_empty(volumes, mounts, "/dev/shm", "Memory");
	if (!direct) {
		if (check_workdir(submission->job->project.workdir, err) < 0)
			return -1;
		attach_empty(volumes, mounts, POD_CACHE, NULL);
		if (add_for_berth(&self, err) < 0)
			return -1;
	}
	list_each (mount, &submission->job->plan.mounts) {
		if (direct && mount->kind == MOUNT_SCRATCH)
			attach_empty(volumes, mounts, mount->target, NULL);
		if (direct && is_the_users(mount) && mount->origin.kind != ORIGIN_HOME_PATHS)
			add(&self, mount->source, mount->target, mount->read_only);
	}
	list_each (volume, &self.list) {
		json_t *source = source_of(volume, err);

		if (!source)
			return -1;
		if (!json_can_hold(volume->source) || !json_can_hold(volume->target))
			return fail(err,
				    "%s is not UTF-8, and Kubernetes takes nothing else; rename it",
				    volume->source);
		attach(volumes, mounts, source, volume);
	}
	if (direct && submission->pins.script.text)
		attach(volumes, mounts,
		       json_pack("{s{ss si}}", "secret", "secretName", submission->secret_name,
				 "defaultMode", 0555),
		       &(struct volume){ .target = path_normal(submission->job->plan.directory,
							       submission->pins.script.path),
					 .below = POD_SCRIPT_KEY,
					 .read_only = true });
	return 0;
}
