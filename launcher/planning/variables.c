#include "launcher/planning/variables.h"

#include <stdlib.h>
#include <unistd.h>

#include "images/index/record.h"
#include "launcher/planning/host_software.h"
#include "launcher/request/env_file.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

/* These describe the job's allocation, so neither --clean-env nor the image overrides them. */
static const char from_scheduler[] =
	"SLURM_* SLURMD_* SRUN_* PBS_* NCPUS JOB_COMPLETION_INDEX *_VISIBLE_DEVICES "
	"GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK VE_NODE_NUMBER _VENODELIST";

/* These are treated like from_scheduler, but only in a rank that an MPI launcher has started. The
 * names in from_mpi_module are excepted, as environment modules set those. */
static const char from_launcher[] =
	"PMI_* PMIX_* OMPI_* PRTE_* HYDRA_* MPI_LOCAL* MPIR_CVAR_CH3_INTERFACE_HOSTNAME";
static const char from_mpi_module[] = "*_HOME *_ROOT *_PREFIX OMPI_DIR PMIX_DIR OMPI_CC OMPI_CXX "
				      "OMPI_F[C79]* OMPI_*FLAGS OMPI_LIBS *_component_path";

static const char registry_logins[] = "BERTH_REGISTRY_* APPTAINER_DOCKER_* SINGULARITY_DOCKER_*";

static bool is_from_launcher(const struct allocation *allocation, const char *name)
{
	return text_matches(name, from_launcher) && !text_matches(name, from_mpi_module) &&
	       (allocation->rank || getenv("PMI_RANK") || getenv("PMI_FD") || getenv("PMIX_RANK"));
}

static struct variable inherited(const char *name, const char *value, bool clean_env,
				 const struct allocation *allocation,
				 const struct host_software *software)
{
	if (text_matches(name, from_scheduler) || is_from_launcher(allocation, name))
		return (struct variable){ name, value, FROM_SCHEDULER,
					  origin_of(ORIGIN_ALLOCATION,
						    "the scheduler or MPI launcher") };
	if (text_matches(name, registry_logins))
		return (struct variable){
			name, NULL, FROM_HOST,
			origin_of(ORIGIN_HOST, "the host's is left out: it is a login for berth")
		};
	if (clean_env && !equal(name, "TERM"))
		return (struct variable){ name, NULL, FROM_HOST,
					  origin_of(ORIGIN_OPTION, "--clean-env") };

	const char *rest = host_software_remove(software, name, value);

	return (struct variable){
		name, rest, FROM_HOST,
		origin_of(ORIGIN_HOST, rest == value ? NULL
				       : rest ? "the host, less what locates the host's software"
					      : "the host's is left out: it locates the host's "
						"software, or a path that the job does not see")
	};
}

static void inherit_from_host(bool clean_env, const struct allocation *allocation,
			      const char *workdir, struct plan *plan)
{
	const struct host_software software = host_software_find(plan, workdir);

	for (char **assignment = environ; *assignment; assignment++) {
		size_t length = strcspn(*assignment, "=");

		if (length && (*assignment)[length])
			environment_set(&plan->environment,
					inherited(text_span(*assignment, length),
						  *assignment + length + 1, clean_env, allocation,
						  &software));
	}
}

static void set(struct plan *plan, const char *name, const char *value, enum precedence precedence)
{
	environment_set(&plan->environment,
			(struct variable){ name, value, precedence, origin_of(ORIGIN_BERTH) });
}

void plan_inherited_environment(const struct environment_options *asked,
				const struct words *image_env, const struct allocation *allocation,
				const char *workdir, struct plan *plan)
{
	inherit_from_host(asked->clean_env, allocation, workdir, plan);
	set(plan, "PATH", STANDARD_PATH, FROM_IMAGE);
	list_each (assignment, image_env)
		if (strchr(*assignment, '='))
			environment_put(&plan->environment, *assignment, FROM_IMAGE,
					origin_of(ORIGIN_IMAGE));
	set(plan, "HOME", plan->identity.home, FROM_BERTH);
	set(plan, "USER", plan->identity.user, FROM_BERTH);
	set(plan, "LOGNAME", plan->identity.user, FROM_BERTH);
	set(plan, "PWD", plan->directory, FROM_BERTH);
	if (allocation->array_index)
		set(plan, "BERTH_ARRAY_INDEX", allocation->array_index, FROM_SCHEDULER);
}

/* A name without a value passes on the host's value, if there is one. */
static void assign(struct environment *environment, const char *assignment,
		   enum precedence precedence, struct origin origin)
{
	if (strchr(assignment, '='))
		environment_put(environment, assignment, precedence, origin);
	else if (getenv(assignment))
		environment_set(environment, (struct variable){ assignment, getenv(assignment),
								precedence, origin });
}

int plan_user_environment(const struct environment_options *asked,
			  const struct settings *configured, struct environment *environment,
			  struct error *err)
{
	struct words assignments;

	list_each (setting, configured)
		assign(environment, setting->text, FROM_CONFIG,
		       origin_of(ORIGIN_CONFIG_FILE, setting->file));
	list_each (path, &asked->env_files) {
		if (env_file_read(*path, &assignments, err) < 0)
			return fail_within(err, "--env-file");
		list_each (assignment, &assignments)
			assign(environment, *assignment, FROM_ENV_FILE,
			       origin_of(ORIGIN_OPTION, format("--env-file %s", *path)));
	}
	list_each (assignment, &asked->env)
		assign(environment, *assignment, FROM_FLAG, origin_of(ORIGIN_OPTION, "--env"));
	return 0;
}
