// What MPI-IO leaves in files, seen through other views and through stdio. The buffers are global variables.
#include <string.h>
#include <unistd.h>

#include "tests/support/check.h"

enum { kEach = 4, kScratch = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };

static int rank;
static int size;
static int mine[kEach];
static int found[kEach];

static int class_of(int code) {
  int result = MPI_SUCCESS;
  MPI_Error_class(code, &result);
  return result;
}

static MPI_File open_together(const char* name, int mode) {
  MPI_File file = MPI_FILE_NULL;
  CHECK(MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

static void publish(MPI_File file) {
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_sync(file);
}

static void check_interleaved_views(void) {
  MPI_File file = open_together("views", kScratch);
  MPI_Datatype column;
  MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &column);
  MPI_Type_commit(&column);
  MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, column, "native", MPI_INFO_NULL);
  MPI_Type_free(&column);
  for (int i = 0; i < kEach; ++i) mine[i] = i * size + rank;
  MPI_Request request;
  MPI_File_iwrite_all(file, mine, kEach, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  publish(file);

  MPI_Offset end = 0;
  MPI_File_seek(file, 0, MPI_SEEK_END);
  MPI_File_get_position(file, &end);
  CHECK(end == kEach);

  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_read_ordered(file, found, kEach, MPI_INT, MPI_STATUS_IGNORE);
  for (int i = 0; i < kEach; ++i) CHECK(found[i] == rank * kEach + i);

  MPI_Status status;
  int count = 0;
  MPI_File_read_at(file, size * kEach - 1, found, kEach, MPI_INT, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(count == 1 && found[0] == size * kEach - 1);
  MPI_File_close(&file);
}

static void check_external32(void) {
  MPI_File file = open_together("portable", kScratch);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
  mine[0] = 0x01020000 + rank;
  MPI_File_write_at(file, rank, mine, 1, MPI_INT, MPI_STATUS_IGNORE);
  publish(file);
  MPI_File_read_at(file, rank, found, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK(found[0] == mine[0]);

  unsigned char bytes[4];
  FILE* plain = fopen("portable", "rb");
  CHECK(plain && fseek(plain, 4L * rank, SEEK_SET) == 0 && fread(bytes, 4, 1, plain) == 1);
  fclose(plain);
  CHECK(bytes[0] == 1 && bytes[1] == 2 && bytes[2] * 256 + bytes[3] == rank);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_close(&file);
}

static void check_appending(int is_real) {
  MPI_File file = open_together("log", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY);
  MPI_File_set_size(file, 10);
  MPI_File_close(&file);
  int error = class_of(MPI_File_open(MPI_COMM_WORLD, "log", kScratch | MPI_MODE_EXCL, MPI_INFO_NULL, &file));
  CHECK(error != MPI_SUCCESS);
  // MPICH 5 hands the others the code of rank 0, whose class they cannot look up.
  if (is_real) MPI_Bcast(&error, 1, MPI_INT, 0, MPI_COMM_WORLD);
  CHECK(error == MPI_ERR_FILE_EXISTS);

  file = open_together("log", kScratch | MPI_MODE_APPEND);
  MPI_File_write_shared(file, "ab", 2, MPI_CHAR, MPI_STATUS_IGNORE);
  publish(file);
  MPI_Offset bytes = 0;
  MPI_File_get_size(file, &bytes);
  CHECK(bytes == 10 + 2 * size);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK(class_of(MPI_File_seek(file, -11, MPI_SEEK_CUR)) == MPI_ERR_ARG);
  CHECK(class_of(MPI_File_read_all_end(file, found, MPI_STATUS_IGNORE)) == MPI_ERR_IO);
  MPI_File_close(&file);
}

int main(int count, char** arguments) {
  MPI_Init(NULL, NULL);
  rank = world_rank();
  size = world_size();
  char folder[] = "/tmp/emurun-io-XXXXXX";
  CHECK(rank != 0 || mkdtemp(folder));
  MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
  CHECK(chdir(folder) == 0);

  check_interleaved_views();
  check_external32();
  check_appending(count > 1 && strcmp(arguments[1], "--real") == 0);

  CHECK(chdir("/") == 0);
  MPI_Barrier(MPI_COMM_WORLD);
  // It is empty only if closing deleted the files.
  CHECK(rank != 0 || rmdir(folder) == 0);
  MPI_Finalize();
  return 0;
}
