// The studies that repeat a search, and only compare its circuits.

#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

using Names = std::vector<std::string>;

const Names papers_tasks{"ioi", "blimp", "aga", "ana", "dna", "dna-i", "dna-a", "dna-ia", "docstring"};

StudyPlan plan_pairs(const CircuitStudySettings& settings, const Path& out) {
  StudyPlan plan;
  const Names tasks = settings.sized(papers_tasks, {"ioi", "aga", "ana", "dna"});
  for (const DiscoverSettings& search : each_search(settings, tasks, "discogp"))
    plan.groups.push_back(both_ways(out, search, settings.runs(2), settings.runs(2)));
  return plan;
}

StudyPlan plan_many(const CircuitStudySettings& settings, const Path& out) {
  const std::string gpt2(default_model);
  const Index runs = settings.runs(settings.sized(20, 5));
  StudyPlan plan;
  for (const std::string& model : settings.models(settings.sized<Names>({gpt2, "EleutherAI/pythia-160m"}, {gpt2}))) {
    for (const std::string& task : settings.tasks(settings.sized(papers_tasks, {"ana"})))
      plan.groups.push_back(both_ways(out, settings.search(model, task, "discogp"), runs, runs));
  }
  return plan;
}

// The paper does not say how many runs the next two had.

StudyPlan plan_acdc_order(const CircuitStudySettings& settings, const Path& out) {
  StudyPlan plan;
  for (DiscoverSettings& search : each_search(settings, {"ioi"}, "acdc")) {
    search.runs = settings.runs(settings.sized(10, 2));
    search.method.acdc.shuffle_heads = true;
    for (const std::string& ablation :
         settings.ablations(settings.sized<Names>({"interchange", "zero"}, {"interchange"}))) {
      search.experiment.ablation = ablation;
      plan.groups.push_back({{out, "acdc-" + ablation, search}});
    }
  }
  return plan;
}

/// The mean sizes of the paper's Table 5, if the search is one of those and the user has set no size.
std::optional<Index> pruned_size(const DiscoverSettings& search) {
  const EdgePruningSettings& pruning = search.method.edge_pruning;
  if (pruning.edges || pruning.sparsity != EdgePruningSettings().sparsity ||
      search.experiment.model.name != default_model)
    return pruning.edges;
  const std::string task = canonical_name(search.experiment.task.name);
  const bool is_kl = pruning.loss == Loss::kl;
  if (task == "ioi") return is_kl ? 499 : 320;
  if (task == "docstring") return is_kl ? 3428 : 1749;
  return std::nullopt;
}

StudyPlan plan_pruning_loss(const CircuitStudySettings& settings, const Path& out) {
  StudyPlan plan;
  for (DiscoverSettings& search :
       each_search(settings, settings.sized<Names>({"ioi", "docstring"}, {"ioi"}), "edge-pruning")) {
    search.runs = settings.runs(settings.sized(10, 2));
    for (const auto& [name, loss] : {std::pair{"pruning-task", Loss::task}, {"pruning-kl", Loss::kl}}) {
      DiscoverSettings variant = search;
      variant.method.edge_pruning.loss = loss;
      variant.method.edge_pruning.edges = pruned_size(variant);
      plan.groups.push_back({{out, name, variant}});
    }
  }
  return plan;
}

/// Each of the other methods gets as many passes of the model as annealing, by their estimates.
StudyPlan plan_methods(const CircuitStudySettings& settings, const Path& out) {
  DiscoverSettings usual;
  usual.experiment = only_search(settings, {"ioi"}, "anneal").experiment;
  usual.experiment.task = {usual.experiment.task.name};
  usual.experiment.exclude.clear();
  usual.method.name = "anneal";
  const DiscoverSettings annealing = settings.with_given(usual);
  if (annealing.experiment.ablation == "zero")
    bad_input("the study methods compares faithful circuits, and no sheaves");
  StudyPlan plan{{{{out, "anneal", annealing}}}};
  const auto add = [&](const char* name, const std::function<Index&(MethodSettings&)>& effort) {
    DiscoverSettings search = usual;
    MethodSettings& method = search.method;
    method.name = name;
    method.eap.loss = Loss::kl;
    method.acdc.blocks = true;
    method.edge_pruning.batch = 4;
    method.edge_pruning.sparsity = 0.985;
    effort(method) = std::max<Index>(
        std::llround(effort(method) * passes_of_method(annealing.method, false) / passes_of_method(method, false)), 1);
    if (Task::is_generated(search.experiment.task.name))
      search.experiment.task.train_size = annealed_prompts(annealing.method.anneal);
    plan.groups.push_back({{out, name, settings.with_given(search)}});
  };
  add("eap-ig", [](MethodSettings& method) -> Index& { return method.eap.prompts; });
  add("acdc", [](MethodSettings& method) -> Index& { return method.acdc.prompts; });
  add("edge-pruning", [](MethodSettings& method) -> Index& { return method.edge_pruning.steps; });
  return plan;
}

Json compare(const StudyContext& context) {
  return StudySearches{context.sets(context.plan.groups)};
}

}  // namespace

CircuitStudy pairs_study() {
  return {"pairs", plan_pairs, compare, pairs_study_document};
}

CircuitStudy many_study() {
  return {"many", plan_many, compare, many_study_document};
}

CircuitStudy acdc_order_study() {
  return {"acdc-order", plan_acdc_order, compare, study_sets_document};
}

CircuitStudy methods_study() {
  return {"methods", plan_methods, compare, methods_study_document};
}

CircuitStudy pruning_loss_study() {
  return {"pruning-loss", plan_pruning_loss, compare, study_sets_document};
}

}  // namespace mechgraph
