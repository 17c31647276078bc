#include "features/pipeline/run.hpp"

#include <algorithm>
#include <deque>

#include "base/progress.hpp"
#include "features/pipeline/memory_needs.hpp"
#include "job/set_output.hpp"

namespace mechgraph {
namespace {

/// Graphs and maps are made on the host. `node` is the budget of a node's one rank.
Budget analysis_budget(const Device& device, const Budget& node) {
  return device.traits().is_accelerator ? node : device.budget;
}

/// Collective. Checks the jobs' inputs and folders. `budget` is that of the analysis on each of the `ranks`.
std::deque<RunWriter> open_runs(const std::vector<RunJob>& jobs, RunDepth depth, int ranks, const Budget& budget) {
  if (depth == RunDepth::activations && !jobs.front().settings.activations.empty())
    throw AgreedError("--activations leaves nothing to collect. Use it with `mechgraph run`");
  CheckedTexts texts;
  std::deque<RunWriter> runs;
  for (const RunJob& job : jobs) about_member(job.name, [&] { runs.emplace_back(job, texts); });
  for (const RunWriter& run : runs) {
    if (depth == RunDepth::maps)
      jobs.front().out->comm().agree([&] { require_room_for_dictionary(run.d_sae(), ranks, budget); });
  }
  return runs;
}

void collect_together(const Communicator& comm, std::deque<RunWriter>& runs, const Device& device,
                      const std::function<void()>& before_writing) {
  std::vector<RunWriter*> due;
  std::vector<const LocatedInputs*> all_inputs;
  for (RunWriter& run : runs) {
    if (run.due_inputs() == nullptr) continue;
    due.push_back(&run);
    all_inputs.push_back(run.due_inputs());
  }
  if (due.empty()) before_writing();
  const Ragged<Index> passes = group_into_passes(comm, all_inputs, device);
  for (Index number = 0; number < passes.rows(); ++number) {
    const Stopwatch stopwatch;
    const std::span<const Index> places = passes[number];
    std::vector<const LocatedInputs*> together(places.size());
    std::ranges::transform(places, together.begin(), [&](Index place) { return all_inputs[place]; });
    CollectionPass pass(comm, together, device);
    // This comes first, so that nothing is removed or written for a dictionary that turns out to be bad.
    for (Index i = 0; i < std::ssize(places); ++i) about_member(due[places[i]]->name(), [&] { pass.check_health(i); });
    if (number == 0) before_writing();
    for (Index i = 0; i < std::ssize(places); ++i) due[places[i]]->join(pass, i);
    pass.collect();
    const double seconds = stopwatch.seconds();
    if (pass.collects()) note(fmt::format("collect: done in {:.1f} s", seconds));
    for (const Index place : places) due[place]->end_collection(seconds);
  }
}

}  // namespace

std::vector<RunSummary> run_jobs(const std::vector<RunJob>& jobs, RunDepth depth, const Device& device,
                                 const BeforeWriting& before_writing) {
  const Communicator& comm = jobs.front().out->comm();
  const Budget budget = analysis_budget(device, host_budget(1));
  std::deque<RunWriter> runs = open_runs(jobs, depth, comm.size(), budget);
  std::vector<std::string> hooks(runs.size());
  std::ranges::transform(runs, hooks.begin(), &RunWriter::hook);
  const bool may_change = depth == RunDepth::maps ||
                          std::ranges::any_of(runs, [](const RunWriter& run) { return run.due_inputs() != nullptr; });
  collect_together(comm, runs, device, [&] {
    if (before_writing) before_writing(hooks, may_change);
  });
  std::vector<RunSummary> summaries;
  TracedTexts traced;
  for (; !runs.empty(); runs.pop_front()) {
    RunWriter& run = runs.front();
    about_member(run.name(), [&] {
      if (depth == RunDepth::maps && !run.name().empty())
        note(fmt::format("{}, {} of {}:", run.name(), summaries.size() + 1, jobs.size()));
      run.make_sources(traced);
      if (depth == RunDepth::maps) {
        run.make_graphs(budget);
        run.make_maps();
        run.use_weights(device);
      }
      summaries.push_back(run.finish(depth == RunDepth::maps));
    });
  }
  return summaries;
}

std::vector<ActivationSize> add_run_costs(const std::vector<RunJob>& jobs, RunDepth depth, const Machine& machine,
                                          const Machine& for_analysis, JobCost& cost) {
  const Budget budget = analysis_budget(for_analysis.device, for_analysis.node);
  std::deque<RunWriter> runs = open_runs(jobs, depth, for_analysis.ranks, budget);
  std::vector<const LocatedInputs*> all_inputs;
  std::vector<ActivationSize> sizes;
  std::vector<std::optional<ActivationSize>> collected;
  for (const RunWriter& run : runs) {
    sizes.push_back(run.size());
    if (run.due_inputs() == nullptr) continue;
    all_inputs.push_back(run.due_inputs());
    collected.push_back(run.must_collect() ? std::optional(run.size()) : std::nullopt);
  }
  add_collection_cost(all_inputs, collected, machine, cost);
  for (RunWriter& run : runs) {
    if (depth == RunDepth::activations) break;
    about_member(run.name(),
                 [&] { Communicator::self().agree([&] { run.add_analysis_cost(for_analysis, budget, cost); }); });
  }
  return sizes;
}

bool needs_weights(const RunJob& job, CheckedTexts& texts) {
  return RunWriter(job, texts).due_inputs() != nullptr;
}

}  // namespace mechgraph
