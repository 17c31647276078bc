#include "slurm/shell.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>
#include <vector>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// What Slurm sets within a job or an allocation. The rest says where the cluster is, and who asks.
bool is_of_enclosing_job(std::string_view entry) {
  const bool is_for_client = entry.starts_with("SLURM_CONF") || entry.starts_with("SLURM_JWT=");
  return (entry.starts_with("SLURM_") && !is_for_client) || entry.starts_with("SLURMD_") ||
         entry.starts_with("SRUN_CPUS_PER_TASK=") || (entry.starts_with("PMIX_") && !entry.starts_with("PMIX_MCA_"));
}

std::vector<char*> copy_of_environment() {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!is_of_enclosing_job(*entry)) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

/// setenv() replaces these pointers, but leaves their text as it is.
std::vector<char*> first_environment = copy_of_environment();

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_=./:,%@+").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return fmt::format("'{}'", replace_all(text, "'", "'\\''"));
}

std::optional<std::string> output_of(const std::string& command) {
  char** const current = std::exchange(environ, first_environment.data());
  FILE* pipe = ::popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): every word is quoted
  environ = current;
  if (pipe == nullptr) return std::nullopt;
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  return ::pclose(pipe) == 0 ? std::optional(output) : std::nullopt;
}

}  // namespace mechgraph
