#include "circuits/pipeline/cost.hpp"

#include "circuits/pipeline/task_check.hpp"
#include "engine/prompts/batch.hpp"

namespace mechgraph {
namespace {

constexpr Index sampled_prompts = 200;

double passes_of(const MethodSettings& method, bool is_zero) {
  if (method.name == "discogp") {
    // Gates on nodes leave about a third of the products.
    const DiscoGpSettings discogp = method.discogp.for_loss(method.discogp_loss());
    return 2.0 * discogp.steps * discogp.batch.value() * (discogp.node_weight > 0 ? 0.35 : 2 - discogp.ramp);
  }
  // ACDC's cost follows the edges that it keeps. This is GPT-2 small's on IOI, and the paper's ratio of edges.
  if (method.name == "acdc") return (method.acdc.blocks ? 500.0 : 1600.0) * method.acdc.prompts * (is_zero ? 6 : 1);
  if (method.name == "edge-pruning") return 4.0 * method.edge_pruning.steps * method.edge_pruning.batch;
  return 3.0 * method.eap.prompts;
}

}  // namespace

Workload workload_of(const DiscoverSettings& search) {
  const PolishSettings& polish = search.method.polish;
  // About eight rounds, on a third of the products.
  const double polishing =
      search.method.is_polished() ? 8.0 / 3 * (2 * polish.steps * polish.batch + polish.prompts) : 0;
  const double scoring = polishing + passes_to_assess * search.experiment.task.test_size.value_or(1000);
  return {search.experiment, search.runs * (passes_of(search.method, search.experiment.ablation == "zero") + scoring),
          search.runs};
}

EdgeWork::EdgeWork(const Experiment& experiment)
    : model_(experiment.architecture()),
      graph_(experiment.graph()),
      checks_task_(experiment.settings().task.check != false),
      is_interchange_(experiment.settings().ablation == "interchange"),
      training_prompts_(experiment.settings().task.train_size.value_or(0)) {
  const std::vector<Prompt> sample = experiment.task().sample(sampled_prompts, is_interchange_);
  prompts_ = std::max<Index>(std::ssize(sample), 1);
  rows_ = Batch(sample, is_interchange_).rows();
  for (const Prompt& prompt : sample) {
    tokens_ += std::ssize(prompt.tokens);
    longest_ = std::max(longest_, std::ssize(prompt.tokens));
  }
}

Work EdgeWork::of(std::string name, double passes, const Device& device, bool is_search) const {
  FOOTPRINT
}

double EdgeWork::circuit_bytes() const {
  return 30'000 + 12.0 * graph_.edges();
}

EdgeWork checked_work(Search& search) {
  search.given.experiment.do_without_weights();
  search.test_prompts();
  return EdgeWork(search.given.experiment);
}

void add_workload(const Workload& workload, const EdgeWork& sizes, const Machine& machine, JobCost& cost) {
  const bool is_search = workload.runs > 0;
  Work work = sizes.of(is_search ? "search" : "analysis", workload.passes, machine.device, is_search);
  work.disk_bytes = workload.runs * sizes.circuit_bytes();
  cost.add(machine, work);
  if (is_search) cost.runs = cost.runs.value_or(0) + workload.runs;
}

void add_search_cost(Search& search, Index runs, const Machine& machine, JobCost& cost) {
  if (runs == 0) return;
  DiscoverSettings settings = search.settings;
  settings.runs = runs;
  add_workload(workload_of(settings), checked_work(search), machine, cost);
}

}  // namespace mechgraph
