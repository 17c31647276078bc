#pragma once

#include "command.hpp"
#include "features/pipeline/run_request.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Adds what a command gives for one member of a set: its JSON under `members`, and its text under its name. An empty
/// name means no set, and then that is the whole result.
void add_member(Result& all, const std::string& name, Result member);

/// Whether two paths name one folder, however they are spelled. Neither need exist.
bool is_same_folder(const Path& a, const Path& b);

/// What `run` and `collect` print for one run or a set. `reports` may be empty.
Result result_of_runs(const std::vector<std::string>& names, const std::vector<RunSummary>& summaries,
                      const std::vector<Path>& reports = {});

/// All the options of `run`, so that one config serves both, for a command that writes nothing. Only those that start
/// with one of `listed` are in its help.
Options run_options_for(RunRequest& request, Destination& unused, std::initializer_list<std::string_view> listed);

}  // namespace mechgraph
