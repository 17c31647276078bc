#pragma once

#include "circuits/studies/settings.hpp"

namespace mechgraph {

/// One call of `circuit discover`. Its folder is named by what it is, so studies in one folder share their searches.
struct PlannedSearch {
  /// `out` is the study's folder.
  PlannedSearch(const Path& out, std::string variant_name, DiscoverSettings search);

  /// The files of the circuits that the search avoids, and then of its own.
  std::vector<Path> files() const;

  /// What tells this search from others of its model and task, such as "repelled".
  std::string variant;
  DiscoverSettings settings;
  Path folder;
};

/// Searches to run in order, since each may read the circuits of those before it. Groups are independent.
using SearchGroup = std::vector<PlannedSearch>;

/// Independent runs, and a repelled chain of `chained` circuits that starts from the first of them.
SearchGroup both_ways(const Path& out, DiscoverSettings search, Index independent, Index chained);

/// The search with the edges in `core` excluded: on the task, and if that is IOI on each of its orders too.
std::vector<SearchGroup> without_core(const Path& out, const DiscoverSettings& search, const Path& core);

/// Collective. With at least as many groups as ranks, each rank takes its own. Otherwise all work on each search. `out`
/// is the study's folder.
void run_searches(const Communicator& comm, const Device& device, const std::vector<SearchGroup>& groups,
                  const Destination& out);

}  // namespace mechgraph
