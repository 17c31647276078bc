#include "features/pipeline/run_set.hpp"

#include <set>

namespace mechgraph {

RunSet::RunSet(const Communicator& comm, const Destination& out, RunRequest request, Locking locking)
    : comm_(comm),
      request_(std::move(request)),
      members_(comm.root_first([&] { return request_.members(HubSettings::for_rank(comm.rank())); })),
      output_(comm, out, run_set_format, run_format, column(members_, &RunMember::name), locking) {}

std::vector<Path> RunSet::input_files() const {
  if (request_.common.activations.empty()) return request_.common.input_files();
  std::set<Path> files;
  for (const RunMember& member : members_) {
    for (const Path& file : member.settings.input_files()) files.insert(file);
  }
  return {files.begin(), files.end()};
}

std::vector<RunJob> RunSet::open() {
  comm_.agree([&] { request_.common.check(); });
  output_.open([&] { return input_files(); });
  std::vector<RunJob> jobs;
  jobs.reserve(members_.size());
  for (const RunMember& member : members_)
    jobs.push_back({&output_.member(std::ssize(jobs)), member.settings, member.name});
  return jobs;
}

std::vector<RunSummary> RunSet::run(RunDepth depth, const Device& device) {
  return run_jobs(open(), depth, device, [&](const std::vector<std::string>& hooks, bool may_change) {
    if (output_.is_set() && (may_change || !output_.lists_its_members())) output_.start(hooks, request_.as_config());
  });
}

JobCost RunSet::cost(RunDepth depth, const Machine& machine, const Machine& for_analysis) {
  JobCost cost;
  add_run_costs(open(), depth, machine, for_analysis, cost);
  return cost;
}

}  // namespace mechgraph
