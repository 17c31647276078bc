#include "attribute/files/tracer_graph.hpp"
#include "attribute/results/experiments.hpp"
#include "attribute/results/graph_documents.hpp"
#include "load/dictionaries/releases.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

/// Each group has one feature, of this id.
DescribedGraph graph_with_groups(const std::vector<Index>& features) {
  DescribedGraph graph;
  graph.freeze = "none";
  graph.tokens = {"<s>", "a"};
  graph.logits = {{7, "b", 0.5}};
  for (Index i = 0; i < std::ssize(features); ++i) {
    graph.nodes.push_back({FeatureCaption(), i, "feature", 0, 1, features[i]});
    graph.groups.push_back({.group = i, .name = fmt::format("of {}", features[i]), .position = 1, .members = {i}});
  }
  return graph;
}

TEST(Experiments, FollowTheirFeaturesWhenGroupsAreRenumbered) {
  const DescribedGraph first = graph_with_groups({10, 11});
  const DescribedGraph second = graph_with_groups({12, 13, 10});
  std::vector<StoredExperiment> stored;
  const auto ask = [&](const DescribedGraph& graph, const char* text, Index group, const char* freeze = "none") {
    stored.emplace_back().asked = text;
    stored.back().freeze = freeze;
    stored.back().groups = {asked_group(graph, graph.groups[group])};
  };
  ask(first, "Group: 0, 1:2@3X2", 0);
  ask(first, "group:1", 1);
  ask(second, "group:1", 1);
  ask(second, "group:2,1:2@3 x2", 2);
  ask(second, "group:1", 1, "attention");
  EXPECT_THAT(column<InterventionResult>(experiments_in(second, stored), &InterventionResult::name),
              ElementsAre("group:2,1:2@3 x2", "former group “of 11”", "group:1", "group:1"));
}

TEST(GraphDocument, OnlyTheRealModelIsCalledTrue) {
  DescribedGraph graph = graph_with_groups({10});
  graph.check = GroupCheck{2, 1, 1, 1};
  EXPECT_THAT(graph_document(graph).for_terminal(), AllOf(HasSubstr("| true |"), Not(HasSubstr("frozen"))));
  graph.freeze = "attention";
  EXPECT_THAT(graph_document(graph).for_terminal(),
              AllOf(HasSubstr("| attention frozen |"), HasSubstr("with attention frozen"), Not(HasSubstr("true"))));
}

TEST(Neuronpedia, GetsTheSourceSetOrAnAddressThatItUses) {
  const DescribedGraph graph = graph_with_groups({});
  std::vector<std::string> hosted =
      column(find_release("gemma-scope-2b-pt-transcoders").value().dictionaries, &ReleasedDictionary::neuronpedia);
  const Json theirs = NeuronpediaUpload("gemma-2-2b", "", hosted).metadata(graph);
  EXPECT_EQ(theirs["schema_version"], 1);
  EXPECT_EQ(theirs["feature_details"], Json({{"neuronpedia_source_set", "gemmascope-transcoder-16k"}}));
  for (const char* model : {"gemma-2-2b", "qwen3-4b"})
    EXPECT_THAT(refusal([&] { NeuronpediaUpload(model, "https://a.example", hosted); }), HasSubstr("other features"));

  hosted.back().clear();
  EXPECT_FALSE(NeuronpediaUpload("gemma-2-2b", "", hosted).metadata(graph).contains("feature_details"));
  const Json own = NeuronpediaUpload("gpt2-small", "https://a.example/f/", hosted).metadata(graph);
  EXPECT_FALSE(own.contains("schema_version"));
  EXPECT_EQ(own["feature_details"], Json({{"feature_json_base_url", "https://a.example/f"}}));
}

}  // namespace
}  // namespace mechgraph
