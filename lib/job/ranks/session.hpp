#pragma once

#include <string>

#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// Whether this process is a rank of mpirun or srun. Needs no MPI.
bool started_by_launcher();

/// The mpirun of the MPI library that this program has loaded.
Path own_mpirun();

/// Refuses to be one of several separate jobs, which srun starts when it has no MPI plugin for this build.
void require_one_job(int ranks);

/// MPI's lifetime, and this rank's place on its node. Only the thread that made it may communicate.
/// Construction and destruction are collective.
class Session {
 public:
  Session();
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// The rank among those on this node, which picks the GPU.
  int local_rank() const { return local_rank_; }
  int local_ranks() const { return local_ranks_; }
  /// The cores that this rank may run on, divided among the ranks that may run there too.
  int core_share() const { return core_share_; }

  /// Ends every rank at once. For a failure that the other ranks know nothing of.
  [[noreturn]] static void abort(int exit_code);
  static std::string library_version();

 private:
  int local_rank_ = 0;
  int local_ranks_ = 1;
  int core_share_ = 1;
};

}  // namespace mechgraph
