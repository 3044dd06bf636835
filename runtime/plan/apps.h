/* The layout of SCIF apps, which a definition file's %app sections make. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define APPS_DIRECTORY "/scif/apps"
#define APPS_DATA "/scif/data"
/* Apptainer finds an app's variables only if the image has this script. */
#define APPS_SCRIPT_PATH "/.singularity.d/env/95-apps.sh"

/* It keeps to what images/sif/shell.c understands, so that a job without --app needs no shell. */
#define APPS_SCRIPT                                                                                \
	"if [ -n \"${SINGULARITY_APPNAME:-}\" ]; then\n"                                           \
	"  export SINGULARITY_APPNAME\n"                                                           \
	"  export SCIF_APPS=" APPS_DIRECTORY "\n"                                                  \
	"  export SCIF_APPROOT=\"$SCIF_APPS/$SINGULARITY_APPNAME\"\n"                              \
	"  if [ ! -d \"$SCIF_APPROOT\" ]; then\n"                                                  \
	"    echo \"The image has no app $SINGULARITY_APPNAME.\"\n"                                \
	"    exit 1\n"                                                                             \
	"  fi\n"                                                                                   \
	"  export PATH=\"$SCIF_APPROOT/bin:$SCIF_APPROOT:$PATH\"\n"                                \
	"  if [ -n \"${LD_LIBRARY_PATH:-}\" ]; then\n"                                             \
	"    LD_LIBRARY_PATH=\":$LD_LIBRARY_PATH\"\n"                                              \
	"  fi\n"                                                                                   \
	"  export LD_LIBRARY_PATH=\"$SCIF_APPROOT/lib${LD_LIBRARY_PATH:-}\"\n"                     \
	"  if [ -f \"$SCIF_APPROOT/scif/env/01-base.sh\" ]; then\n"                                \
	"    . \"$SCIF_APPROOT/scif/env/01-base.sh\"\n"                                            \
	"  fi\n"                                                                                   \
	"  if [ -f \"$SCIF_APPROOT/scif/env/90-environment.sh\" ]; then\n"                         \
	"    . \"$SCIF_APPROOT/scif/env/90-environment.sh\"\n"                                     \
	"  fi\n"                                                                                   \
	"fi\n"

#define APP_NAME_RULE "use letters, digits and . _ + - only"

/* A name becomes part of paths and of scripts. */
static inline bool app_name_is_valid(const char *name)
{
	size_t length =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-");

	return !name[length] && length > strspn(name, ".") && length <= 255;
}
