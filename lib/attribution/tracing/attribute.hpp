#pragma once

#include "attribution/tracing/graph_folder.hpp"
#include "attribution/tracing/graph_prompts.hpp"
#include "attribution/tracing/intervention_list.hpp"
#include "attribution/tracing/transcoder_set.hpp"

namespace mechgraph {

/// The driver of `attribute`. Its public members are collective.
class PromptGraphs {
 public:
  /// Fetches and checks all inputs, but loads no weights. `host` is this rank's memory, where the device has its own.
  PromptGraphs(const Communicator& comm, Device device, Budget host, const std::optional<std::string>& prompt,
               AttributeSettings settings);
  PromptGraphs(const PromptGraphs&) = delete;
  PromptGraphs& operator=(const PromptGraphs&) = delete;

  /// Refuses a folder whose graphs cannot stand beside these, or would be lost.
  void open(Output& out) const;
  /// Does what the folder lacks. The root gets the summary, of all graphs in the folder.
  Json run(Output& out);

  const std::vector<GraphPrompt>& prompts() const { return prompts_; }
  std::vector<Path> input_files() const;
  Index estimated_bytes() const;

 private:
  /// A prompt whose files are not all there.
  struct Pending {
    Index prompt;
    bool has_matrix;
    /// At most.
    Index edges = 0;
  };

  std::string matrix_fingerprint(const GraphPrompt& prompt) const;
  std::string reading_fingerprint(const GraphPrompt& prompt) const;
  std::vector<Pending> find_pending(const OwnFiles& files) const;
  /// Collective. The largest first. Refuses a graph that would not fit.
  void sort_by_size(ReplacementModel& model, std::vector<Pending>& pending) const;
  void require_room(const ReplacementModel& model, const GraphPrompt& prompt, const AttributionGraph& graph) const;
  /// Collective.
  SharedFiles set_files_aside(Output& out, const std::vector<Pending>& pending) const;
  /// Collective, over any ranks.
  void make(const Communicator& comm, ReplacementModel& model, const Pending& pending, const SharedFiles& files,
            bool shows_progress);
  Json describe(ReplacementModel& model, const PromptTrace& trace, const GroupedGraph& grouped,
                const GraphPrompt& prompt);
  void make_all(Output& out, std::vector<Pending> pending);

  Communicator comm_;
  /// With the budgets that the weights leave.
  Device device_;
  Budget host_;
  AttributeSettings settings_;
  TranscoderSet transcoders_;
  FeatureNames names_;
  Tokenizer tokenizer_;
  Vocabulary vocabulary_;
  std::vector<GraphPrompt> prompts_;
  std::vector<InterventionList> interventions_;
  std::string folder_fingerprint_, matrix_options_, reading_options_;
};

}  // namespace mechgraph
