#include "job/ranks/session.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <dlfcn.h>
#include <unistd.h>
#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

int share_of_cores(MPI_Comm node) {
  cpu_set_t mine{};
  ::sched_getaffinity(0, sizeof mine, &mine);
  int size = 1;
  MPI_Comm_size(node, &size);
  std::vector<cpu_set_t> all(size);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, node);

  int sharers = 0;
  for (cpu_set_t& other : all) {
    CPU_AND(&other, &other, &mine);
    if (CPU_COUNT(&other) > 0) ++sharers;
  }
  return std::max(CPU_COUNT(&mine) / std::max(sharers, 1), 1);
}

/// Whether this was started from the shell of `srun --pty`. That shell is a task of srun's, and this is none.
bool is_in_interactive_shell() {
  return environment("SLURM_PTY_PORT") && environment("SLURM_TASK_PID") != std::to_string(::getpid());
}

/// MPI would wait for the shell's sister tasks, which have ended.
void forget_the_shells_launcher() {
  if (!is_in_interactive_shell() || environment("OMPI_COMM_WORLD_SIZE") ||
      (::isatty(STDIN_FILENO) == 0 && ::isatty(STDERR_FILENO) == 0))
    return;
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.emplace_back(split(*entry, '=').front());
  for (const std::string& name : names) {
    if (name.starts_with("PMIX_") || name.starts_with("PMI_")) ::unsetenv(name.c_str());
  }
}

}  // namespace

Path own_mpirun() {
  Dl_info library{};
  ::dladdr(::dlsym(RTLD_DEFAULT, "PMPI_Init"), &library);
  const Path beside = Path(library.dli_fname == nullptr ? "" : library.dli_fname).parent_path() / "../bin/mpirun";
  return std::filesystem::exists(beside) ? std::filesystem::canonical(beside.parent_path()) / "mpirun" : "mpirun";
}

bool started_by_launcher() {
  return environment("PMIX_RANK") || environment("PMI_RANK") || environment("OMPI_COMM_WORLD_SIZE");
}

void require_one_job(int ranks) {
  const Index tasks = parse_integer(environment("SLURM_STEP_NUM_TASKS").value_or("1")).value_or(1);
  // Under mpirun the step's tasks are its daemons.
  if (tasks <= ranks || environment("OMPI_COMM_WORLD_SIZE") || is_in_interactive_shell()) return;
  bad_input(
      "srun has started {0} separate jobs of {1} rank, not one job of {0} ranks. Give it --mpi=pmix (`srun --mpi=list` "
      "shows what there is), or use mpirun, as `launcher = mpirun` in a site file does",
      tasks, ranks);
}

Session::Session() {
  forget_the_shells_launcher();
  if (!started_by_launcher()) {
    // A lone process needs no network, and probing for one takes a second.
    ::setenv("OMPI_MCA_pml", "ob1", 0);
    ::setenv("OMPI_MCA_btl", "self", 0);
  }
  // Open MPI aborts without a home folder, which `sbatch --export=NONE` and cron can leave unset.
  ::setenv("HOME", std::filesystem::temp_directory_path().c_str(), 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);

  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank_);
  MPI_Comm_size(node, &local_ranks_);
  core_share_ = share_of_cores(node);
  MPI_Comm_free(&node);
}

Session::~Session() {
  MPI_Finalize();
}

void Session::abort(int exit_code) {
  MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

std::string Session::library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return std::string(split(text.data(), ',').front());
}

}  // namespace mechgraph
