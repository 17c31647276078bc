#pragma once

#include "attribute/files/tracer_graph.hpp"
#include "attribute/pipeline/graph_cost.hpp"
#include "attribute/pipeline/graph_experiments.hpp"
#include "attribute/pipeline/graph_folder.hpp"
#include "attribute/pipeline/graph_prompts.hpp"
#include "attribute/pipeline/intervention_list.hpp"
#include "attribute/pipeline/tracing_model.hpp"

namespace mechgraph {

/// The graphs that one job is about.
struct GraphRequest {
  Path folder;
  /// A typed prompt, or a graph that the folder has. With neither, the prompts are those of the settings' file.
  std::optional<std::string> prompt;
  std::optional<GraphPrompt> stored;
};

/// The driver of `attribute`. Its constructor and `run` are collective.
class PromptGraphs {
 public:
  /// Checks all inputs, but loads no weights. The model must outlive it.
  PromptGraphs(const Communicator& comm, TracingModel& model, const GraphRequest& request, AttributeSettings settings);
  PromptGraphs(const PromptGraphs&) = delete;
  PromptGraphs& operator=(const PromptGraphs&) = delete;

  JobPlan plan() const;
  /// Does what the folder lacks. The root gets the summary, of all graphs in the folder.
  GraphsSummary run(Output& out);

  const GraphPrompts& prompts() const { return prompts_; }
  /// The dry run: estimates `run`, and refuses what `run` would before it has traced a prompt.
  JobCost cost(Output& preview, const Machine& machine) const;

 private:
  /// The stages of one prompt that are due.
  struct Pending {
    Index prompt;
    std::optional<Stage> matrix, groups;
    /// By their place among the values of --intervene.
    std::map<Index, Stage> experiments;
    /// At most.
    Index edges = 0;
  };

  const TranscoderSet& transcoders() const { return model_->transcoders; }
  std::string matrix_fingerprint(const GraphPrompt& prompt) const;
  /// Its matrix, its groups, and an experiment for each value of --intervene.
  std::vector<Stage> stages_of(const GraphPrompt& prompt) const;
  /// Collective. The largest first. Refuses a graph that would not fit.
  void sort_by_size(ReplacementModel& model, std::vector<Pending>& pending) const;
  void require_room(const ReplacementModel& model, const GraphPrompt& prompt, const AttributionGraph& graph) const;
  PromptTrace trace(ReplacementModel& model, const GraphPrompt& prompt) const;
  /// Collective, over any ranks.
  void make(const Communicator& comm, ReplacementModel& model, const Pending& pending, const SharedFiles& files,
            bool shows_progress);
  /// Writes the viewers' files, and then SLUG.groups.json.
  void write_groups(const GraphExperiments& model, const GroupedGraph& grouped, const GraphPrompt& prompt,
                    const Stage& stage, const SharedFiles& files);
  void write_experiments(const GraphExperiments& model, const AttributionGraph& active, const AttributionGraph& graph,
                         const Pending& pending, const SharedFiles& files) const;
  /// Collective.
  void make_all(Output& out, std::vector<Pending> pending, const std::vector<Stage>& stages);

  Communicator comm_;
  TranscoderPlan memory_;
  AttributeSettings settings_;
  Path folder_;
  TracingModel* model_;
  FeatureNames names_;
  GraphPrompts prompts_;
  std::vector<InterventionList> interventions_;
  NeuronpediaUpload neuronpedia_;
  /// The shortest of the transcoders'.
  Index context_size_ = max_context_size;
  std::string config_, folder_fingerprint_, names_fingerprint_, matrix_options_, reading_options_;
};

}  // namespace mechgraph
