#pragma once

#include "features/pipeline/loaded_dictionaries.hpp"
#include "features/pipeline/located_inputs.hpp"

namespace mechgraph {

/// Collective. Deals the runs to passes of a model. Those of one model, corpus, context size and rule for BOS share
/// a pass, as far as memory allows. Refuses a run that does not fit the device. The rows hold places in `all_inputs`.
Ragged<Index> group_into_passes(const Communicator& comm, const std::vector<const LocatedInputs*>& all_inputs,
                                const Device& device, PassKind kind = PassKind::reading);

/// How runs that share a pass use the device. It reads no weights.
PassPlan plan_of_runs(const std::vector<const LocatedInputs*>& all_inputs, const Device& device, PassKind kind);

/// The runs' dictionaries, each under the rule that its settings give.
std::vector<DictionaryUse> uses_of(const std::vector<const LocatedInputs*>& all_inputs);

/// A model and the dictionaries of one such pass, loaded. All calls are collective.
class CollectionPass {
 public:
  /// The runs must outlive it. A member is a place among them.
  CollectionPass(const Communicator& comm, std::vector<const LocatedInputs*> all_inputs, const Device& device);

  /// A failure is refused as the run's settings say.
  void check_health(Index member);
  /// After `check_health`: has `collect` write the member's activations into that folder of the output.
  void add(Index member, Output& out, const Path& folder);
  bool collects() const { return !plans_.empty(); }
  void collect() const;

 private:
  Communicator comm_;
  std::vector<const LocatedInputs*> all_inputs_;
  Pace pace_;
  std::unique_ptr<LoadedDictionaries> dictionaries_;
  std::vector<CollectionPlan> plans_;
};

}  // namespace mechgraph
