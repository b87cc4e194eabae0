#include "ports/linux/watch/command_files.h"

#include <dlfcn.h>
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/elf_file.h"

enum { MAX_FILES = 64, MAX_PROGRAMS = 16 };

struct file_list {
	char *paths[MAX_FILES];
	size_t count;
	char library_folders[2 * PATH_MAX];
};

/* Adds the file, from the first of the folders that has it. They are a list as in PATH. */
static void add_file(struct file_list *list, const char *folders, const char *name)
{
	char candidate[PATH_MAX];
	char *path = strchr(name, '/') ? realpath(name, NULL) : NULL;

	for (int length; !path && *folders; folders += length + (folders[length] == ':')) {
		length = (int)strcspn(folders, ":");
		snprintf(candidate, sizeof(candidate), "%.*s/%s", length, folders, name);
		path = realpath(candidate, NULL);
	}

	size_t at = 0;

	while (path && at < list->count && strcmp(list->paths[at], path) != 0)
		at++;
	if (path && at == list->count && at < MAX_FILES)
		list->paths[list->count++] = path;
	else
		free(path);
}

/* Only 64-bit code can be probed. */
static void add_needed(struct file_list *list, const char *path)
{
	struct error unused;
	struct elf_file elf;
	int fd = file_open_regular(path, &unused);

	if (fd < 0)
		return;
	if (elf_file_read(&elf, fd, &unused) || !elf.is_64bit)
		elf.dynamic.size = 0;
	for (uint64_t at = 0; at < elf.dynamic.size; at += sizeof(Elf64_Dyn)) {
		Elf64_Dyn entry = { DT_NULL, { 0 } };
		char name[NAME_MAX + 1] = "";

		file_read_at(fd, &entry, sizeof(entry), elf.dynamic.offset + at);
		if (entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == DT_NEEDED &&
		    file_read_at(fd, name, NAME_MAX, elf.dynstr.offset + entry.d_un.d_val))
			add_file(list, list->library_folders, name);
	}
	close(fd);
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

static const char *list_from(const char *variable)
{
	const char *folders = getenv(variable);

	return folders ? folders : "";
}

/* A wrapper such as taskset or `sh -c` has the program that matters among its arguments. */
static void add_words(struct file_list *list, const char *text)
{
	char word[PATH_MAX];

	for (int length; *text; text += length + (text[length] != '\0')) {
		length = (int)strcspn(text, " ;&|()\n");
		snprintf(word, sizeof(word), "%.*s", length, text);
		if (length && list->count < MAX_PROGRAMS)
			add_file(list, list_from("PATH"), word);
	}
}

/* The system's libraries are most likely where the agent's own C library is. */
void command_files_visit(char *const *argv, command_file_visitor *visit, void *context)
{
	struct file_list list = { .count = 0 };
	Dl_info libc = { .dli_fname = "" };

	add_file(&list, list_from("PATH"), *argv);
	if (!list.count)
		return;
	while (*++argv)
		add_words(&list, *argv);
	dladdr(stdin, &libc);
	snprintf(list.library_folders, sizeof(list.library_folders),
		 "%s:%.*s:/usr%.*s:/usr/lib:/lib:/usr/local/lib:%.*s", list_from("LD_LIBRARY_PATH"),
		 folder_length(libc.dli_fname), libc.dli_fname, folder_length(libc.dli_fname),
		 libc.dli_fname, folder_length(list.paths[0]), list.paths[0]);
	for (size_t i = 0; i < list.count; i++) {
		visit(context, list.paths[i]);
		add_needed(&list, list.paths[i]);
	}
	while (list.count)
		free(list.paths[--list.count]);
}
