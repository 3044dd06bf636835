/*
 * The shell scripts that install packages in an image. Each takes the absolute paths that the image
 * has to provide, then "--", and then the arguments for the installer.
 */
#pragma once

#define PACKAGE_CACHE "/run/packages/cache"
#define CONDA_PREFIX "/opt/environment"
/* The names in STEP_FILES of the host's micromamba, and of the certificates that it trusts. */
#define HOST_MICROMAMBA "micromamba"
#define HOST_CERTIFICATES "ca-certificates.crt ca-bundle.crt ca-bundle.pem"

extern const char pip_script[], conda_script[];
