#include "launcher/recipes/package_scripts.h"

#include "launcher/recipes/package_files.h"

/* clang-format off */
#define PROLOGUE \
	"set -e\n" \
	"fail() { printf 'berth: %s\\n' \"$*\" >&2; exit 1; }\n" \
	"while [ \"$1\" != -- ]; do\n" \
	"  [ -e \"$1\" ] ||\n" \
	"    fail \"$1 is not in the image; copy it to the list's directory, and name it there\"\n" \
	"  shift\n" \
	"done\n" \
	"shift\n" \
	"[ ! -d " PACKAGE_FILES " ] || cd " PACKAGE_FILES "\n" \
	"export XDG_CACHE_HOME=" PACKAGE_CACHE " PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1\n"

/* The settings are variables because an old pip ignores those that it does not know. */
const char pip_script[] =
	PROLOGUE
	"python=$(command -v python || command -v python3) ||\n"
	"  fail 'the image has no python; give --from an image with one, such as python:3.12,' \\\n"
	"    'or list python in an environment.yml'\n"
	"\"$python\" -c 'import pip' 2>/dev/null || \"$python\" -m ensurepip >/dev/null 2>&1 ||\n"
	"  fail \"the image's $python has no pip; give --from an image with pip,\" \\\n"
	"    'or install python3-pip in a Dockerfile'\n"
	"export PIP_CACHE_DIR=" PACKAGE_CACHE "/pip PIP_SRC=/usr/local/src PIP_USER=0 \\\n"
	"  PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore PIP_NO_INPUT=1 \\\n"
	"  PIP_DISABLE_PIP_VERSION_CHECK=1\n"
	"\"$python\" -m pip install \"$@\"\n"
	"[ \"${python##*/}\" = python ] || ln -s python3 \"${python%3}\"\n";

/* Files are copied from the cache, as a link to it would dangle in the image. */
const char conda_script[] =
	PROLOGUE
	"use_hosts_micromamba() {\n"
	"  conda=" STEP_FILES "/" HOST_MICROMAMBA "\n"
	"  [ -e $conda ] ||\n"
	"    fail 'the image has no conda, mamba or micromamba, and the host has no micromamba;' \\\n"
	"      'put one on your PATH, or give --from an image such as condaforge/miniforge3'\n"
	"  $conda --version >/dev/null 2>&1 ||\n"
	"    fail \"the host's micromamba does not run in the image, which may lack glibc;\" \\\n"
	"      'give --from an image such as debian:12'\n"
	"  export MAMBA_ROOT_PREFIX=" PACKAGE_CACHE "/root\n"
	"  use_hosts_certificates\n"
	"}\n"
	"use_hosts_certificates() {\n"
	"  for name in " HOST_CERTIFICATES "; do\n"
	"    [ ! -e " STEP_FILES "/$name ] || [ -n \"$CONDA_SSL_VERIFY$MAMBA_SSL_VERIFY\" ] ||\n"
	"      export MAMBA_SSL_VERIFY=" STEP_FILES "/$name\n"
	"  done\n"
	"}\n"
	"for name in mamba micromamba conda \"${CONDA_EXE:-conda}\" /opt/*conda*/bin/conda \\\n"
	"  /opt/*forge*/bin/conda; do\n"
	"  conda=$(command -v \"$name\") && [ -x \"$conda\" ] && break\n"
	"  conda=\n"
	"done\n"
	"[ -n \"$conda\" ] || use_hosts_micromamba\n"
	"[ \"${conda##*/}\" != micromamba ] || [ -e /etc/ssl/certs ] || use_hosts_certificates\n"
	"export CONDA_PKGS_DIRS=" PACKAGE_CACHE "/pkgs CONDA_ALWAYS_COPY=true \\\n"
	"  MAMBA_ALWAYS_COPY=true CONDA_REGISTER_ENVS=false CONDA_NOTIFY_OUTDATED_CONDA=false\n"
	"verb=create\n"
	"[ ! -d " CONDA_PREFIX "/conda-meta ] || verb=install\n"
	"exec \"$conda\" $verb --yes --prefix " CONDA_PREFIX " \"$@\"\n";
/* clang-format on */
