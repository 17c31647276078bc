#pragma once

#include "attribute/pipeline/graph_settings.hpp"
#include "attribute/pipeline/transcoder_set.hpp"

namespace mechgraph {

/// A model and its transcoders, which are loaded for the first graph and then stay for later ones.
class TracingModel {
 public:
  /// Collective. Fetches and checks the files, but loads no weights. `host` is this rank's memory, where the device has
  /// its own.
  TracingModel(const Communicator& comm, const AttributeSettings& settings, Device on, Budget of_host);
  TracingModel(const TracingModel&) = delete;
  TracingModel& operator=(const TracingModel&) = delete;

  const PretrainedModel& files() const { return transcoders.chosen().model(); }
  /// Refuses a prompt of this length that does not fit. `description` names it.
  TranscoderPlan plan(Index tokens, const std::string& description) const;
  /// Loads the weights, unless they are held by that plan already. Under MPI, call it within `agree`.
  ReplacementModel& loaded(const TranscoderPlan& plan);
  /// Frees the weights if they are too large to wait beside other work.
  void make_room();

  TranscoderSet transcoders;
  Tokenizer tokenizer;
  Vocabulary vocabulary;

 private:
  Device device_;
  Budget host_;
  std::optional<ReplacementModel> model_;
  TranscoderPlan loaded_by_;
};

}  // namespace mechgraph
