#include "launcher/planning/host_software.h"

#include <stdlib.h>

#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* Only the host's shell, module system, conda or virtualenv sets these, whatever their value. */
static const char tools_state[] =
	"PATH MANPATH INFOPATH OLDPWD _ BASH_FUNC_* PROMPT_COMMAND LMOD_* __LMOD_* _ModuleTable* "
	"MODULEPATH* MODULESHOME __MODULES_* MODULES_LM* MODULES_CMD MODULES_RUN_QUARANTINE "
	"LOADEDMODULES* _LMFILES_* EBVERSION* SPACK_LOADED_HASHES CONDA_PREFIX* CONDA_DEFAULT_ENV "
	"CONDA_SHLVL CONDA_PROMPT_MODIFIER CONDA_STACKED_* CONDA_BACKUP_* _CONDA* _CE_* "
	"VIRTUAL_ENV VIRTUAL_ENV_PROMPT PYENV_VERSION PYENV_SHELL";

/* Code is loaded from these paths, so host entries are removed even where a bind shows them. */
static const char code_paths[] =
	"SHELL FPATH ENV BASH_ENV LD_* LIBRARY_PATH CPATH *_INCLUDE_PATH PKG_CONFIG_PATH "
	"CMAKE_PREFIX_PATH GCONV_PATH LOCPATH XDG_DATA_DIRS PYTHONPATH PYTHONHOME PYTHONSTARTUP "
	"PYTHONUSERBASE PYENV_* CONDA_* MAMBA_* PERL5LIB PERL_LOCAL_LIB_ROOT R_HOME R_LIBS* "
	"JAVA_HOME CLASSPATH JULIA_DEPOT_PATH JULIA_LOAD_PATH GEM_HOME GEM_PATH NODE_PATH GOROOT "
	"CUDA_HOME CUDA_PATH CUDA_ROOT ROCM_PATH HIP_PATH XILINX_XRT MKLROOT OPAL_PREFIX MODULES_* "
	"EBROOT* EBDEVEL* SPACK_*";

/* Even inside the project, these directories hold packages for the host's interpreters. */
static const char installed_packages[] = "*/site-packages* */dist-packages* */.venv* */venv "
					 "*/venv/* */envs/* */*conda*/* */*-library*";

/* These are of use only if the job sees their path. Without them, programs use their defaults. */
static const char data_paths[] =
	"TMPDIR TMP TEMP TEMPDIR SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE NODE_EXTRA_CA_CERTS "
	"PIP_CERT GIT_SSL_CAINFO XDG_RUNTIME_DIR XDG_*_HOME SSH_AUTH_SOCK XAUTHORITY TERMINFO "
	"TERMINFO_DIRS TZDIR PROJ_LIB PROJ_DATA GDAL_DATA GDAL_DRIVER_PATH GEOTIFF_CSV "
	"UDUNITS2_XML_PATH ECCODES_*_PATH *_PLUGIN_PATH QT_*_PATH QML*_IMPORT_PATH GTK_PATH "
	"GIO_MODULE_DIR GSETTINGS_SCHEMA_DIR FONTCONFIG_* XML_CATALOG_FILES TCL_LIBRARY TK_LIBRARY "
	"ACLOCAL_PATH CMAKE_*_PATH ROOTSYS GMXDATA GMXLIB BABEL_* PERLLIB RUBYLIB JUPYTER_PATH "
	"JULIA_PROJECT R_PROFILE* R_ENVIRON* I_MPI_ROOT I_MPI_PMI_LIBRARY FI_PROVIDER_PATH "
	"UCX_MODULE_DIR MPI_HOME MPI_ROOT OMPI_HOME OMPI_ROOT OMPI_DIR OMPI_MCA_*_path OPAL_* "
	"PMIX_*_PREFIX PMIX_HOME PMIX_ROOT PMIX_MCA_*_path";

/* A job's parameters have such names too, so a value is removed only if it is in an
 * installation. */
static const char possible_paths[] =
	"*HOME *ROOT *PREFIX *DIR *PATH *LIB *LIBRARY *_BIN *_EXE *_INC *INCLUDE *_DATA *_BASE";
static const char parts_of_installation[] =
	"bin* lib lib/* lib64* libexec* include* share share/* etc* plugins*";

static const char compiler_names[] =
	"CC CXX CPP FC F77 F90 F95 LD AR AS NM RANLIB STRIP MPICC MPICXX MPIFC MPIF77 MPIF90 "
	"OMPI_CC OMPI_CXX OMPI_FC OMPI_F77 MPICH_CC MPICH_CXX MPICH_FC I_MPI_CC I_MPI_CXX I_MPI_F*";
static const char compilers[] =
	"/* cc CC cpp ftn f77 f9[05] *gcc* *++* *fortran* *clang* *flang* icc icpc icx icpx ifort "
	"ifx nvc nvcc mpi* pgcc pgf* xl[cCf]* *-linux-gnu-* ccache";
static const char compiler_flags[] =
	"CFLAGS CXXFLAGS CPPFLAGS FFLAGS FCFLAGS FORTRANFLAGS LDFLAGS CMAKE_ARGS";

static void add_prefix(struct host_software *self, const char *directory, const char *workdir)
{
	const char *prefix = text_matches(directory, "/*/bin /*/lib /*/lib64")
				     ? path_parent(path_normal("/", directory))
				     : "/";

	if (!would_hide_image(prefix) && !path_below(self->plan->identity.home, prefix) &&
	    !path_below(workdir, prefix) && !words_contain(&self->prefixes, prefix))
		list_add(&self->prefixes, prefix);
}

struct host_software host_software_find(const struct plan *plan, const char *workdir)
{
	static const char *const search_paths[] = { "PATH", "LD_LIBRARY_PATH" };
	struct host_software self = { .plan = plan };

	self.project = path_below(plan->identity.home, workdir) ? NULL : workdir;
	array_each (name, search_paths) {
		struct words directories = text_split(getenv(*name) ? getenv(*name) : "", ':');

		list_each (directory, &directories)
			add_prefix(&self, *directory, workdir);
	}
	return self;
}

static bool is_unseen(const struct host_software *self, const char *path)
{
	return *path == '/' && view_unseen(&self->plan->mounts, path_normal("/", path));
}

/* Modules and libraries inside the project belong to the job, and are kept. */
static bool is_hosts_code(const struct host_software *self, const char *path)
{
	if (*path != '/')
		return text_matches(path, "~* $* lib*.so*") && !text_matches(path, "lib*/*");

	const char *in_project =
		self->project ? path_below(path_normal("/", path), self->project) : NULL;

	return !in_project || text_matches(format("/%s", in_project), installed_packages) ||
	       is_unseen(self, path);
}

static bool is_in_installation(const struct host_software *self, const char *path)
{
	list_each (prefix, &self->prefixes) {
		const char *rest =
			*path == '/' ? path_below(path_normal("/", path), *prefix) : NULL;

		if (rest && (!*rest || text_matches(rest, parts_of_installation)))
			return is_unseen(self, path);
	}
	return false;
}

static bool names_installation(const struct host_software *self, const char *flags)
{
	list_each (prefix, &self->prefixes)
		if (strstr(flags, format("%s/", *prefix)) && is_unseen(self, *prefix))
			return true;
	return false;
}

/* Empty entries are dropped with the host's, since they would stand for the current directory. */
static const char *without(const struct host_software *self, const char *list,
			   bool (*is_hosts)(const struct host_software *, const char *))
{
	struct words entries = text_split(list, ':'), kept = { 0 };
	bool has_hosts = false;

	if (strstr(list, "://"))
		return list;
	list_each (entry, &entries) {
		if (is_hosts(self, *entry))
			has_hosts = true;
		else if (**entry)
			list_add(&kept, *entry);
	}
	return !has_hosts ? list : kept.count ? text_join(&kept, ":") : NULL;
}

const char *host_software_remove(const struct host_software *self, const char *name,
				 const char *value)
{
	if (text_matches(name, tools_state))
		return NULL;
	if (text_matches(name, code_paths))
		return without(self, value, is_hosts_code);
	if (text_matches(name, compiler_names))
		return text_matches(text_before(value, " "), compilers) ? NULL : value;
	if (!strchr(value, '/'))
		return value;
	if (text_matches(name, compiler_flags))
		return names_installation(self, value) ? NULL : value;
	if (text_matches(name, data_paths))
		return without(self, value, is_unseen);
	return text_matches(name, possible_paths) ? without(self, value, is_in_installation)
						  : value;
}

bool host_software_is_tools_state(const char *name)
{
	return text_matches(name, tools_state);
}

bool host_software_is_path(const char *name)
{
	return text_matches(name, code_paths) || text_matches(name, data_paths);
}
