#include "circuits/pipeline/cost.hpp"

#include <cmath>

#include "circuits/pipeline/task_check.hpp"
#include "engine/edges/edge_budget.hpp"
#include "engine/prompts/batch.hpp"

namespace mechgraph {
namespace {

constexpr Index sampled_prompts = 64;
/// A search's report, with its scripts and the drawings of a few hundred edges.
constexpr double report_bytes = 2.2e6;

/// Without `eap.edges`, doubling and bisecting on the validation prompts tries about twenty sizes of circuit.
double passes_to_choose_edges(const DiscoverSettings& search) {
  if (!search.method.is_eap() || search.method.eap.edges) return 0;
  return 20.0 * (search.experiment.ablation == "zero" ? 1 : 2) * search.experiment.task.validation_size.value_or(200);
}

/// The methods that visit each prompt many times keep the full model's results on them.
std::optional<Loss> remembered_loss(const MethodSettings& method) {
  if (method.name == "anneal") return Loss::kl;
  if (method.name == "edge-pruning") return method.edge_pruning.loss;
  return method.name == "discogp" || method.is_polished() ? std::optional(method.discogp_loss()) : std::nullopt;
}

}  // namespace

double passes_of_method(const MethodSettings& method, bool is_zero) {
  // In the mean over its steps, annealing leaves out half of the products.
  if (method.name == "anneal") return 1.0 * method.anneal.steps * method.anneal.batch;
  if (method.name == "discogp") {
    // Gates on nodes leave about a third of the products.
    const DiscoGpSettings discogp = method.discogp.for_loss(method.discogp_loss());
    return 2.0 * discogp.steps * discogp.batch.value() * (discogp.node_weight > 0 ? 0.35 : 2 - discogp.ramp);
  }
  // ACDC's cost follows the edges that it keeps. This is GPT-2 small's on IOI, and the paper's ratio of edges.
  if (method.name == "acdc") return (method.acdc.blocks ? 190.0 : 1600.0) * method.acdc.prompts * (is_zero ? 6 : 1);
  if (method.name == "edge-pruning") return 2.0 * method.edge_pruning.steps * method.edge_pruning.batch;
  return (1.0 + 2 * (method.name == "eap-ig" ? method.eap.steps : 1)) * method.eap.prompts;
}

Workload workload_of(DiscoverSettings search) {
  Origins unused;
  search.resolve(unused);
  const PolishSettings& polish = search.method.polish;
  // About eight rounds, on a third of the products.
  const double polishing =
      search.method.is_polished() ? 8.0 / 3 * (2 * polish.steps * polish.batch + polish.prompts) : 0;
  // Annealing draws, checks and remembers each of its training prompts.
  const double remembering =
      search.method.name == "anneal"
          ? 3.0 * search.experiment.task.train_size.value_or(annealed_prompts(search.method.anneal))
          : 0;
  const double scoring = polishing + remembering + passes_to_choose_edges(search) +
                         passes_to_assess * search.experiment.task.test_size.value_or(1000);
  return {search.experiment,
          search.runs * (passes_of_method(search.method, search.experiment.ablation == "zero") + scoring), search.runs,
          remembered_loss(search.method)};
}

EdgeWork::EdgeWork(const Experiment& experiment)
    : model_(experiment.architecture()),
      graph_(experiment.graph()),
      checks_task_(experiment.settings().task.check != false),
      is_interchange_(experiment.settings().ablation == "interchange"),
      searched_prompts_(experiment.task().size(Split::train) + experiment.task().size(Split::validation)),
      most_prompts_(std::max(experiment.task().size(Split::train), experiment.task().size(Split::test))) {
  const std::vector<Prompt> sample = experiment.task().sample(sampled_prompts, is_interchange_);
  if (sample.empty()) return;
  rows_ = static_cast<double>(Batch(sample, is_interchange_).rows()) / std::ssize(sample);
  for (const Prompt& prompt : sample) {
    tokens_ += static_cast<double>(prompt.tokens.size()) / std::ssize(sample);
    longest_ = std::max(longest_, std::ssize(prompt.tokens));
  }
}

Work EdgeWork::of(std::string name, double passes, const Device& device, std::optional<Loss> remembers) const {
  const Index of_check = checks_task_ ? device.budget.bytes - left_by_task_check(model_, device).bytes : 0;
  const MaskedModel::Footprint footprint = MaskedModel::footprint(model_, device);
  Budget left = left_beside(footprint, device.budget);
  const double per_prompt = (is_interchange_ ? tokens_ * footprint.remembered_per_token : 0) +
                            static_cast<double>(remembers == Loss::kl ? model_.vocabulary * sizeof(float) : 0);
  auto remembered = static_cast<Index>(searched_prompts_ * per_prompt);
  if (!remembers || !can_remember(remembered, left)) remembered = 0;
  left.bytes -= remembered;
  require_room_for_rows(longest_, footprint, left);
  const Index rows =
      std::clamp<Index>(std::llround(rows_ * most_prompts_), longest_,
                        std::max(most_batch_rows(graph_, footprint, device.with(left), is_interchange_), longest_));
  // The weights, and the mixing of sources, of which a backward pass has twice as much.
  const double flop = model_.flop_per_token(model_.layers(), longest_) + 3.0 * model_.d_model * graph_.edges();
  return {std::move(name), passes * rows_ * flop,
          std::max(of_check, footprint.weight_bytes + remembered + rows * footprint.bytes_per_row),
          // Beside a GPU, the host reads the unembedding and folds the last norm into a copy.
          device.traits().is_accelerator ? 2 * model_.parameters(0) * Index{sizeof(float)} : 0};
}

double EdgeWork::circuit_bytes() const {
  return 30'000 + 12.0 * graph_.edges();
}

EdgeWork checked_work(SearchJob& search) {
  search.given.experiment.do_without_weights();
  search.test_prompts();
  return EdgeWork(search.given.experiment);
}

void add_workload(const Workload& workload, const EdgeWork& sizes, const Machine& machine, JobCost& cost) {
  const bool is_search = workload.runs > 0;
  Work work = sizes.of(is_search ? "search" : "analysis", workload.passes, machine.device, workload.remembers);
  work.disk_bytes = workload.runs * sizes.circuit_bytes();
  cost.add(machine, work);
  if (is_search) cost.runs = cost.runs.value_or(0) + workload.runs;
}

void add_search_cost(SearchJob& search, Index runs, const Machine& machine, JobCost& cost) {
  if (runs == 0) return;
  DiscoverSettings settings = search.settings;
  settings.runs = runs;
  add_workload(workload_of(settings), checked_work(search), machine, cost);
  cost.add(machine, {.name = "search", .disk_bytes = report_bytes});
}

}  // namespace mechgraph
