#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mechgraph {

/// One word for a POSIX shell.
std::string shell_word(std::string_view text);

/// What a shell command prints, if it succeeds. Its errors go to our stderr.
///
/// It gets the environment that this program started with, less the variables of a Slurm job around it. sbatch hands
/// its own on to the job, and with what MPI has set for this lone process, the job's ranks could not reach each other.
std::optional<std::string> output_of(const std::string& command);

}  // namespace mechgraph
