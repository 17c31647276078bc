#include <cmath>

#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

/// The shares of the edges that are kept. The paper's Figure 3 runs from 5% to 60%.
constexpr std::array kept_shares{0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.4, 0.6};

struct TopEdgesPiece {
  std::vector<TopEdgeOverlap> top_edges;
};
MECHGRAPH_JSON(TopEdgesPiece, top_edges)

StudyPlan eap_names_plan(const CircuitStudySettings& settings, const Path& out) {
  StudyPlan plan;
  for (DiscoverSettings& search : each_search(settings, {"ioi"}, "eap")) {
    search.runs = settings.runs(settings.sized(10, 2));
    search.rename = true;
    // With no more training prompts than EAP uses, every run's seed draws the same ones.
    search.experiment.task.train_size = search.method.eap.prompts;
    // The authors' code has only zero ablation; EAP's own is interchange.
    for (const std::string& ablation : settings.ablations({"zero", "interchange"})) {
      search.experiment.ablation = ablation;
      plan.groups.push_back({{out, "eap-" + ablation, search}});
      plan.analysis.push_back({search.experiment, 1.0 * search.runs * kept_shares.size() *
                                                      search.experiment.task.test_size.value_or(1000)});
    }
  }
  return plan;
}

/// Collective. The runs' top edges, for each share.
TopEdgesPiece top_edges(const StudyContext& context, const PlannedSearch& search) {
  Experiment experiment(context.comm, context.device, search.settings.experiment);
  const EdgeGraph& graph = experiment.graph();
  std::vector<std::vector<float>> keys;
  context.comm.agree([&] {
    for (const Path& file : search.files())
      keys.push_back(search.settings.method.eap.keys(CircuitFile(file).scores(graph)));
  });
  std::vector<Circuit> circuits;
  for (const double share : kept_shares) {
    for (const std::vector<float>& run : keys)
      circuits.push_back(Circuit::highest(run, std::llround(std::ceil(share * graph.edges())), experiment.allowed()));
  }
  const std::vector<Trial> trials = experiment.evaluator(Split::test)(circuits);

  TopEdgesPiece piece;
  const Index runs = std::ssize(keys);
  for (Index first = 0; first < std::ssize(circuits); first += runs) {
    const std::vector<EdgeOverlapOfPair> pairs =
        describe_overlap(graph, {circuits.begin() + first, circuits.begin() + first + runs}).pairs;
    double accuracy = 0;
    for (Index run = 0; run < runs; ++run) accuracy += trials[first + run].accuracy / runs;
    const auto mean = [&](double EdgeOverlap::* iou) { return MeanAndRange::of(pairs, iou).mean; };
    piece.top_edges.push_back({circuits[first].size(), accuracy, mean(&EdgeOverlap::iou),
                               mean(&EdgeOverlap::chance_iou), mean(&EdgeOverlap::layer_chance_iou)});
  }
  return piece;
}

Json eap_names_analysis(const StudyContext& context) {
  std::vector<SearchedSet> sets = context.sets(context.plan.groups);
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const auto measure = [&] { return Json(top_edges(context, context.plan.groups[i].front())); };
    sets[i].top_edges = context.remember(sets[i].name, measure).get<TopEdgesPiece>().top_edges;
  }
  return StudySearches{sets};
}

}  // namespace

CircuitStudy eap_names_study() {
  return {"eap-names", eap_names_plan, eap_names_analysis, eap_names_study_document};
}

}  // namespace mechgraph
