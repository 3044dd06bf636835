/* Why the kernel would not start a program: its errno alone misleads. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

/* Fails with the cause if it is the program's architecture or a missing loader, else gives 0. */
int elf_explain(const char *path, int number, struct error *err);
bool elf_is_program(const char *path);
