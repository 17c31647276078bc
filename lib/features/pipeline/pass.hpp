#pragma once

#include "features/pipeline/health_check.hpp"
#include "features/pipeline/source.hpp"

namespace mechgraph {

/// Collective. Deals the sources to passes of a model. Those of one model, corpus, context size and rule for BOS share
/// a pass, as far as memory allows. Refuses a source that does not fit the device. The rows hold places in `sources`.
Ragged<Index> group_into_passes(const Communicator& comm, const std::vector<const ActivationSource*>& sources,
                                const Device& device);

/// A model and the dictionaries of one such pass, loaded. All calls are collective.
class CollectionPass {
 public:
  /// The sources must outlive it. A member is a place among them.
  CollectionPass(const Communicator& comm, std::vector<const ActivationSource*> sources, const Device& device);

  /// The root judges, and a failure is refused as the source's settings say.
  void check_health(Index member);
  /// After `check_health`: has `collect` write the member's activations into that folder of the output.
  void add(Index member, Output& out, const Path& folder);
  bool collects() const { return !plans_.empty(); }
  void collect() const;

 private:
  std::vector<Encoded> encode_all(const Ragged<TokenId>& documents) const;

  Communicator comm_;
  std::vector<const ActivationSource*> sources_;
  Pace pace_;
  EncodeFunction encode_;
  std::vector<CollectionPlan> plans_;
  // By member, on the root.
  std::vector<HealthCheck> checks_;
  std::vector<Encoded> on_english_, on_corpus_;
  std::vector<Json> health_;
};

}  // namespace mechgraph
