/* The job's environment. */
#include "launcher/planning/planner.h"

#include <stdlib.h>
#include <unistd.h>

#include "launcher/env_file.h"
#include "launcher/planning/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/environment.h"

/* These locate the host's software, which the job does not have. */
static const char host_software[] =
	"PATH MANPATH INFOPATH FPATH SHELL OLDPWD _ LD_* LIBRARY_PATH CPATH *_INCLUDE_PATH "
	"PKG_CONFIG_PATH CMAKE_PREFIX_PATH CC CXX FC F77 F90 GCONV_PATH LOCPATH XDG_DATA_DIRS "
	"PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE VIRTUAL_ENV* PYENV_* "
	"CONDA* _CONDA* _CE_* MAMBA_* PERL5LIB PERL_LOCAL_LIB_ROOT R_HOME R_LIBS* JAVA_HOME "
	"CLASSPATH "
	"JULIA_DEPOT_PATH JULIA_LOAD_PATH GEM_HOME GEM_PATH NODE_PATH GOROOT "
	"CUDA_HOME CUDA_PATH CUDA_ROOT ROCM_PATH HIP_PATH XILINX_XRT MKLROOT OPAL_PREFIX "
	"BASH_ENV ENV BASH_FUNC_* PROMPT_COMMAND LMOD_* __LMOD_* _ModuleTable* MODULEPATH* "
	"MODULESHOME "
	"MODULES_* LOADEDMODULES _LMFILES_ EBROOT* EBVERSION* EBDEVEL* SPACK_*";

/* These are of use only if the job sees their path. */
static const char host_paths[] =
	"TMPDIR TMP TEMP TEMPDIR SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE NODE_EXTRA_CA_CERTS "
	"PIP_CERT "
	"GIT_SSL_CAINFO XDG_RUNTIME_DIR XDG_*_HOME SSH_AUTH_SOCK XAUTHORITY TERMINFO";

/* These say what the job was given, so neither --clean-env nor the image overrides them. */
static const char from_scheduler[] =
	"SLURM_* SLURMD_* SRUN_* PBS_* NCPUS JOB_COMPLETION_INDEX PMI_* PMIX_* OMPI_* PRTE_* "
	"HYDRA_* MPI_LOCAL* MPIR_CVAR_CH3_INTERFACE_HOSTNAME "
	"*_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK VE_NODE_NUMBER _VENODELIST";

static const char registry_logins[] = "BERTH_REGISTRY_* APPTAINER_DOCKER_* SINGULARITY_DOCKER_*";

/* NULL if the job gets it. */
static const char *reason_to_drop(const struct planner *planner, const char *name,
				  const char *value)
{
	if (text_matches(name, registry_logins))
		return "the host's is left out: it is a login for berth";
	if (planner->request.clean_env && !equal(name, "TERM"))
		return "--clean-env";
	if (text_matches(name, host_software))
		return "the host's is left out: it locates the host's software";
	if (text_matches(name, host_paths) && *value == '/' &&
	    view_unseen(&planner->plan, path_normal("/", value)))
		return "the host's is left out: the job does not see its path";
	return NULL;
}

static void inherit_from_host(struct planner *planner)
{
	for (char **assignment = environ; *assignment; assignment++) {
		size_t length = strcspn(*assignment, "=");
		struct variable variable = { text_span(*assignment, length),
					     *assignment + length + 1, FROM_HOST, "the host" };
		const char *reason;

		if (!length || !(*assignment)[length])
			continue;
		if (text_matches(variable.name, from_scheduler)) {
			variable.precedence = FROM_SCHEDULER;
			variable.origin = "the scheduler or MPI launcher";
		} else if ((reason = reason_to_drop(planner, variable.name, variable.value))) {
			variable.value = NULL;
			variable.origin = reason;
		}
		environment_set(&planner->plan.environment, variable);
	}
}

static void set(struct plan *plan, const char *name, const char *value, enum precedence precedence)
{
	environment_set(&plan->environment, (struct variable){ name, value, precedence, "berth" });
}

void plan_inherited_environment(struct planner *planner)
{
	struct plan *plan = &planner->plan;
	const struct mount *home = view_holder(plan, plan->identity.home);

	inherit_from_host(planner);
	set(plan, "PATH", STANDARD_PATH, FROM_IMAGE);
	list_each (assignment, &planner->image.record.env)
		if (strchr(*assignment, '='))
			environment_put(&plan->environment, *assignment, FROM_IMAGE, "the image");
	set(plan, "HOME", plan->identity.home, FROM_BERTH);
	set(plan, "USER", plan->identity.user, FROM_BERTH);
	set(plan, "LOGNAME", plan->identity.user, FROM_BERTH);
	set(plan, "PWD", plan->directory, FROM_BERTH);
	if (planner->allocation.array_index)
		set(plan, "BERTH_ARRAY_INDEX", planner->allocation.array_index, FROM_SCHEDULER);
	/* The real home is there by chance, and its ~/.local would shadow the image's packages. */
	if (home && home->kind == MOUNT_BIND && !planner->request.real_home)
		set(plan, "PYTHONNOUSERSITE", "1", FROM_BERTH);
}

/* A bare name passes the host's value on, if it has one. */
static void assign(struct plan *plan, const char *assignment, enum precedence precedence,
		   const char *origin)
{
	if (strchr(assignment, '='))
		environment_put(&plan->environment, assignment, precedence, origin);
	else if (getenv(assignment))
		environment_set(
			&plan->environment,
			(struct variable){ assignment, getenv(assignment), precedence, origin });
}

int plan_user_environment(struct planner *planner, struct error *err)
{
	struct plan *plan = &planner->plan;
	struct words assignments;

	list_each (setting, &planner->config.env)
		assign(plan, setting->text, FROM_CONFIG, setting->origin);
	list_each (path, &planner->request.env_files) {
		if (env_file_read(*path, &assignments, err) < 0)
			return fail_within(err, "--env-file");
		list_each (assignment, &assignments)
			assign(plan, *assignment, FROM_ENV_FILE, format("--env-file %s", *path));
	}
	list_each (assignment, &planner->request.env)
		assign(plan, *assignment, FROM_FLAG, "--env");
	return 0;
}
