#include "ports/linux/sideband/mapped_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "decode/base/file.h"
#include "ports/linux/os/procfs.h"

#define HOLD_NS (2 * NS_PER_SECOND)

static uint64_t key_of(const char *path, uint64_t inode)
{
	return hash_bytes(inode, path, strlen(path)) | 1;
}

/* Looks before it opens: the path may by now be a device, where opening has effects. */
static int open_inode(const char *path, uint64_t inode)
{
	struct stat status;
	struct error unused;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || (inode && status.st_ino != inode))
		return -1;
	return file_open_regular(path, &unused);
}

/* The path is from the process's root, or in /proc/PID/maps from ours. */
static int open_by_name(int32_t pid, const char *path, uint64_t inode)
{
	char name[PATH_MAX + 32];
	int fd;

	if (path[0] != '/')
		return -1;
	pid = process_folder(pid);
	snprintf(name, sizeof(name), "/proc/%d/root%s", pid, path);
	fd = open_inode(name, inode);
	if (fd < 0)
		fd = open_inode(path, inode);
	if (fd >= 0 || !inode)
		return fd;
	snprintf(name, sizeof(name), "/proc/%d/exe", pid);
	return open_inode(name, inode);
}

/* The vdso is a whole ELF file, which exists only in memory. */
static int copy_memory(const struct mapping_event *mapping)
{
	char bytes[4096];
	uint64_t done = 0;

	snprintf(bytes, sizeof(bytes), "/proc/%d/mem", process_folder(mapping->pid));

	int memory = open(bytes, O_RDONLY | O_CLOEXEC);
	int copy = memory < 0 ? -1 : memfd_create("vdso", MFD_CLOEXEC);

	while (copy >= 0 && done < mapping->size &&
	       file_read_at(memory, bytes, sizeof(bytes), mapping->start + done) == sizeof(bytes) &&
	       !file_write(copy, bytes, sizeof(bytes)))
		done += sizeof(bytes);
	if (memory >= 0)
		close(memory);
	if (copy < 0 || done >= mapping->size)
		return copy;
	close(copy);
	return -1;
}

static int open_mapping(const struct mapping_event *mapping)
{
	char path[80];

	if (!strcmp(mapping->path, VDSO_PATH))
		return copy_memory(mapping);
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
		 process_folder(mapping->pid), mapping->start, mapping->start + mapping->size);

	int fd = open_inode(path, 0);

	return fd >= 0 ? fd : open_by_name(mapping->pid, mapping->path, mapping->inode);
}

/* perf may write a path from another root, or with "(deleted)", so only the name's start counts. */
static int open_from_process(int32_t pid, const char *path, uint64_t inode)
{
	struct map_walk walk;
	int fd = -1;

	for (map_walk_begin(&walk, pid); fd < 0 && map_walk_next(&walk);) {
		const char *name = basename(walk.mapping.path);

		if (walk.mapping.inode == inode && !strncmp(basename(path), name, strlen(name)))
			fd = open_mapping(&walk.mapping);
	}
	map_walk_end(&walk);
	return fd;
}

static int open_from_any_process(const char *path, uint64_t inode)
{
	static const struct process_set everyone;
	struct thread_walk walk;
	int fd = -1;

	for (thread_walk_begin(&walk, &everyone); fd < 0 && thread_walk_next(&walk);)
		if (walk.tid == walk.pid)
			fd = open_from_process(walk.pid, path, inode);
	thread_walk_end(&walk);
	return fd;
}

static struct held_file *find_held(struct mapped_files *files, uint64_t key)
{
	for (size_t i = 0; i < HELD_FILES; i++)
		if (files->held[i].key == key)
			return &files->held[i];
	return NULL;
}

static bool is_narrow_vdso(const char *path, uint64_t inode)
{
	return inode == 32 && !strcmp(path, VDSO_PATH);
}

void mapped_files_keep_vdso(struct mapped_files *files, const struct mapping_event *mapping)
{
	if (files->narrow_vdso < 0 && is_narrow_vdso(mapping->path, mapping->inode))
		files->narrow_vdso = open_from_process(mapping->pid, VDSO_PATH, mapping->inode);
}

static int open_image(struct image_opener *base, int32_t pid, const char *path, uint64_t inode,
		      struct error *error)
{
	struct mapped_files *files = CONTAINER_OF(base, struct mapped_files, base);

	const struct held_file *held = find_held(files, key_of(path, inode));
	int fd = held ? fcntl(held->fd, F_DUPFD_CLOEXEC, 0) : -1;

	if (fd < 0 && is_narrow_vdso(path, inode))
		fd = fcntl(files->narrow_vdso, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		fd = open_by_name(pid, path, inode);
	if (fd < 0)
		fd = open_from_process(pid, path, inode);
	if (fd < 0)
		fd = open_from_any_process(path, inode);
	if (fd < 0)
		error_set(error,
			  "the file that process %d mapped is gone, replaced or not readable", pid);
	return fd;
}

static void let_go(struct held_file *file)
{
	if (file->key)
		close(file->fd);
	file->key = 0;
}

/*
 * `cp -p` sets the mtime back, so this goes by the ctime, which deleting a file sets too. A process
 * that still maps the file runs what is in it now.
 */
static bool may_be_rewritten(int fd, const struct mapping_event *mapping, uint64_t age_ns)
{
	struct stat status;

	if (fstat(fd, &status) || !status.st_nlink)
		return false;
	/* A date in the future, as on a board whose clock is not set, makes a huge difference. */
	if (clock_ns(CLOCK_REALTIME) - timespec_ns(status.st_ctim) >= age_ns)
		return false;
	fd = open_from_process(mapping->pid, mapping->path, mapping->inode);
	return fd < 0 || close(fd);
}

void mapped_files_hold(struct mapped_files *files, struct mapping_event *mapping, uint64_t now_ns,
		       uint64_t age_ns)
{
	uint64_t key = key_of(mapping->path, mapping->inode);
	int fd = -1;

	struct held_file *file = find_held(files, key);

	if (!file && mapping->inode)
		fd = open_by_name(mapping->pid, mapping->path, mapping->inode);
	if (fd >= 0) {
		file = &files->held[files->next++ % HELD_FILES];
		let_go(file);
		*file = (struct held_file){ .key = key, .fd = fd };
	}
	if (!file)
		return;
	file->since_ns = now_ns;
	mapping->modified_ns = file_modified_ns(file->fd);
	if (may_be_rewritten(file->fd, mapping, age_ns))
		mapping->modified_ns = LOST_MTIME;
}

void mapped_files_expire(struct mapped_files *files, uint64_t now_ns)
{
	for (size_t i = 0; i < HELD_FILES; i++)
		if (now_ns - files->held[i].since_ns > HOLD_NS)
			let_go(&files->held[i]);
}

void mapped_files_init(struct mapped_files *files)
{
	memset(files, 0, sizeof(*files));
	files->base.open = open_image;
	files->narrow_vdso = -1;
}

void mapped_files_fini(struct mapped_files *files)
{
	mapped_files_expire(files, UINT64_MAX);
	if (files->narrow_vdso > 0)
		close(files->narrow_vdso);
}
