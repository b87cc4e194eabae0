/*
 * Foresees which files a command will map: its program, any that its arguments name, and their
 * libraries. It runs nothing and does not read the loader's cache, so it may miss a library or find
 * another copy.
 */
#ifndef PORTS_LINUX_WATCH_COMMAND_FILES_H
#define PORTS_LINUX_WATCH_COMMAND_FILES_H

/* Gets a file's real path. */
typedef void command_file_visitor(void *context, const char *path);

/* Visits each of the first few dozen files once. `argv` is as for execvp(). */
void command_files_visit(char *const *argv, command_file_visitor *visit, void *context);

#endif
